// Reads programs from standard input, each ended by a NUL, and answers each with a line of JSON.
//
//   front_probe tree     its syntax tree
//   front_probe value    repr(result) once it has run as a module
//
// The answer to a program that is refused is {"error": MESSAGE}.
#include "base/numerals.h"
#include "eval/eval.h"
#include "syntax/syntax.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Context cx;
    Bytes program;
    bool evaluates;
} Job;

static void print_text(const char *text) {
    if (!text) {
        fputs("null", stdout);
        return;
    }
    putchar('"');
    for (; *text; text++) printf((unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c", *text);
    putchar('"');
}

// A node is a list of its name and its parts.
static void open_node(const char *name) {
    printf(",[\"%s\"", name);
}

static void add_text(const char *text) {
    putchar(',');
    print_text(text);
}

static void add_def(Arena *arena, const AstDef *def);

static void add_expr(Arena *arena, const AstExpr *expr) {
    static const char *const names[] = {
        "name",      "int",       "float",  "complex", "bool",        "str",        "None",          "...",       "f",
        "format",    "tuple",     "list",   "set",     "dict",        "pair",       "comprehension", "generator", "for",
        "if",        "unary",     "binary", "compare", "conditional", "call",       "keyword",       "*",         "**",
        "attribute", "subscript", "slice",  ":=",      "lambda",      "unsupported"};
    _Static_assert(COUNT_OF(names) == AST_UNSUPPORTED + 1, "a name for each kind");
    if (!expr) {
        add_text(NULL);
        return;
    }
    open_node(names[expr->kind]);
    switch (expr->kind) {
    case AST_NAME:
    case AST_STRING:
    case AST_KEYWORD:
    case AST_ATTRIBUTE: add_text(expr->text); break;
    case AST_INT:
    case AST_BOOL: printf(",%s", integer_text(arena, expr->integer, 10)); break;
    case AST_IMAGINARY:
    case AST_FLOAT: add_text(real_text(arena, expr->real, NDT_F64)); break;
    case AST_FORMAT: printf(",%d", expr->conversion ? expr->conversion : -1); break;
    case AST_COMPREHENSION: add_text(names[expr->collection]); break;
    case AST_UNARY:
    case AST_BINARY: add_text(operator_info(expr->op)->python); break;
    case AST_COMPARE:
        for (int i = 1; i < expr->args.count; i++) add_text(operator_info(expr->ops[i - 1])->python);
        break;
    case AST_LAMBDA: add_def(arena, expr->def); break;
    default: break;
    }
    if (expr->kind != AST_UNSUPPORTED)
        EACH(arg, expr->args) add_expr(arena, arg);
    putchar(']');
}

static void add_exprs(Arena *arena, AstExprs exprs) {
    open_node("each");
    EACH(expr, exprs) add_expr(arena, expr);
    putchar(']');
}

static void add_params(Arena *arena, AstParams params) {
    static const char *const kinds[] = {"either", "positional", "keyword", "*", "**"};
    open_node("each");
    EACH(param, params) {
        open_node(kinds[param.kind]);
        add_text(param.name);
        add_expr(arena, param.annotation);
        add_expr(arena, param.fallback);
        putchar(']');
    }
    putchar(']');
}

static void add_block(Arena *arena, AstBlock block);

static void add_def(Arena *arena, const AstDef *def) {
    add_text(def->name);
    add_exprs(arena, def->decorators);
    add_exprs(arena, def->bases);
    add_params(arena, def->type_params);
    add_params(arena, def->params);
    add_expr(arena, def->result);
    add_block(arena, def->body);
}

static void add_statement(Arena *arena, const AstStmt *stmt) {
    static const char *const names[] = {"expression", "assign",   "augmented", "if",     "while",      "for",
                                        "break",      "continue", "pass",      "return", "raise",      "assert",
                                        "def",        "class",    "import",    "alias",  "unsupported"};
    _Static_assert(COUNT_OF(names) == AST_UNSUPPORTED_STATEMENT + 1, "a name for each kind");
    open_node(names[stmt->kind]);
    switch (stmt->kind) {
    case AST_EXPRESSION:
    case AST_RETURN:
    case AST_RAISE: add_expr(arena, stmt->value); break;
    case AST_ASSIGN:
    case AST_AUGMENTED:
        add_text(stmt->kind == AST_AUGMENTED ? operator_info(stmt->assign.op)->python : NULL);
        add_exprs(arena, stmt->assign.targets);
        add_expr(arena, stmt->assign.annotation);
        add_expr(arena, stmt->assign.value);
        break;
    case AST_IF:
    case AST_WHILE:
    case AST_FOR:
        add_expr(arena, stmt->flow.target);
        add_expr(arena, stmt->flow.value);
        add_block(arena, stmt->flow.body);
        add_block(arena, stmt->flow.orelse);
        break;
    case AST_ASSERT:
        add_expr(arena, stmt->assertion.test);
        add_expr(arena, stmt->assertion.message);
        break;
    case AST_DEF:
    case AST_CLASS:
    case AST_ALIAS: add_def(arena, stmt->def); break;
    case AST_IMPORT:
        add_text(stmt->import.from);
        printf(",%d", stmt->import.dots);
        EACH(item, stmt->import.names) {
            add_text(item.name);
            add_text(item.alias);
        }
        break;
    default: break;
    }
    putchar(']');
}

static void add_block(Arena *arena, AstBlock block) {
    open_node("each");
    EACH(stmt, block) add_statement(arena, stmt);
    putchar(']');
}

static void answer(void *data) {
    Job *job = data;
    Context *cx = &job->cx;
    const Source *source = syntax_decode(cx, "a.py", "a.py", job->program);
    if (job->evaluates) {
        Evaluator *ev = evaluator_new(cx, (Strings){0});
        Scope *globals = eval_main(ev, "a", source)->globals;
        print_text(eval_expr(ev, globals, syntax_parse_string(cx, "probe", "repr(result)", NO_SPAN)).text);
        return;
    }
    AstBlock block = syntax_parse_module(cx, source);
    fputs("[\"each\"", stdout);
    EACH(stmt, block) add_statement(&cx->arena, stmt);
    putchar(']');
}

int main(int argc, char **argv) {
    char *program = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getdelim(&program, &room, 0, stdin)) > 0; putchar('\n')) {
        Job job = {.program = {program, (size_t)length - 1}, .evaluates = argc > 1 && same_text(argv[1], "value")};
        context_init(&job.cx);
        if (!attempt(&job.cx, answer, &job)) {
            fputs("{\"error\":", stdout);
            print_text(job.cx.diagnostics.count ? job.cx.diagnostics.items[0].message : "out of memory");
            putchar('}');
        }
        context_free(&job.cx);
    }
    free(program);
    return 0;
}
