// Prints the IR as text, for people who work on the compiler. A statement is a line, an expression is
// `(operation:type operands...)`, and a `?` marks an operation that may still raise an error. A variable shows its type
// where it first appears, and has a number if an earlier one of its function has the same name.
//
//     y[i] = x[i] + 1      is      assign (element?:f32 y i) (+:f32 (element?:f32 x i) 1.0:f32)
#include "base/numerals.h"
#include "ir/ir.h"

typedef struct {
    Context *cx;
    Text out;
    Map seen;
    Functions queue;
    bool is_lowered;
    Map var_names;   // from each variable of the present function to its name in the dump
    Map name_counts; // how many of those variables have each name
} Dumper;

static const char *mention(Dumper *d, Function *function) {
    if (!map_get_at(&d->seen, function)) {
        map_set_at(&d->cx->arena, &d->seen, function, function);
        PUSH(&d->cx->arena, d->queue, function);
    }
    return function->name;
}

static const char *quoted(Dumper *d, const char *text) {
    Text out = {&d->cx->arena};
    for (; *text; text++) {
        if (*text == '\n' || *text == '"' || *text == '\\') text_add_char(&out, '\\');
        text_add_char(&out, (char)(*text == '\n' ? 'n' : *text));
    }
    return arena_format(out.arena, "\"%s\"", text_string(&out));
}

static void dump_var(Dumper *d, const Var *var) {
    Arena *arena = &d->cx->arena;
    const char *name = map_get_at(&d->var_names, var);
    if (name) {
        text_format(&d->out, " %s", name);
        return;
    }
    intptr_t count = (intptr_t)map_get(&d->name_counts, var->name) + 1;
    map_set(arena, &d->name_counts, var->name, (void *)count);
    name = count > 1 ? arena_format(arena, "%s#%d", var->name, (int)count) : var->name;
    map_set_at(arena, &d->var_names, var, (void *)name);
    text_format(&d->out, " %s:%s", name, var->type->name);
}

static const char *label(Dumper *d, const Expr *expr) {
    Arena *arena = &d->cx->arena;
    switch (expr->kind) {
    case EXPR_CONST:
        return is_float(expr->type) ? real_text(arena, expr->real, expr->type->dtype)
                                    : integer_text(arena, expr->integer, 10);
    case EXPR_STRING: return quoted(d, expr->text);
    case EXPR_UNARY:
    case EXPR_BINARY: return operator_info(expr->op)->python;
    case EXPR_SELECT: return "select";
    case EXPR_CAST: return "cast";
    case EXPR_MAKE: return "make";
    case EXPR_FIELD:
        if (expr->field.kind == FIELD_MEMBER || expr->field.kind == FIELD_EXTENT || expr->field.index == WHOLE_LIST)
            return arena_format(arena, ".%s", expr->field.name);
        return arena_format(arena, ".%s[%d]", expr->field.name, expr->field.index);
    case EXPR_LAUNCH_VALUE: return LAUNCH_VALUE_NAMES[expr->launch_value];
    case EXPR_SHARED_MEMORY: return "shared_memory";
    case EXPR_STREAM: return "stream";
    case EXPR_AT: return "at";
    case EXPR_ADDRESS: return "address";
    case EXPR_ELEMENT: return "element";
    case EXPR_VIEW: return "view";
    case EXPR_INTRINSIC: return expr->intrinsic->name;
    case EXPR_LANE: return "lane";
    case EXPR_LAUNCH: return arena_format(d->out.arena, "launch %s", mention(d, expr->function));
    case EXPR_FUNCTION:
    case EXPR_CALL: return mention(d, expr->function);
    default: return expr->c.name;
    }
}

static void dump_expr(Dumper *d, const Expr *expr) {
    if (expr->kind == EXPR_VAR) {
        dump_var(d, expr->var);
        return;
    }
    const char *mark = ir_pending_checks(expr) && !d->is_lowered ? "?" : "";
    text_format(&d->out, " %s%s%s:%s", expr->args.count ? "(" : "", label(d, expr), mark, expr->type->name);
    EACH(arg, expr->args) dump_expr(d, arg);
    if (expr->args.count) text_add_char(&d->out, ')');
}

static void dump_schedule(Dumper *d, Schedule schedule) {
    static const char *const names[] = {
        [SCHEDULE_SIMD] = "simd", [SCHEDULE_UNROLLED] = "unrolled", [SCHEDULE_THREADS] = "threads"};
    if (schedule.kind == SCHEDULE_DEFAULT) return;
    text_format(&d->out, schedule.copies ? " [%s %d]" : " [%s]", names[schedule.kind], schedule.copies);
}

static void dump_block(Dumper *d, Block block, int depth) {
    static const char *const names[] = {
        [STMT_ASSIGN] = "assign", [STMT_DECLARE] = "declare", [STMT_EVAL] = "eval",     [STMT_IF] = "if",
        [STMT_WHILE] = "while",   [STMT_FOR] = "for",         [STMT_BREAK] = "break",   [STMT_CONTINUE] = "continue",
        [STMT_RETURN] = "return", [STMT_FAIL] = "fail",       [STMT_LAUNCH] = "launch", [STMT_ASM] = "asm",
        [STMT_WAIT] = "wait"};
    EACH(stmt, block) {
        text_format(&d->out, "%*s%s", 2 * depth, "", names[stmt->kind]);
        if (stmt->kind == STMT_FAIL) text_format(&d->out, " %s", quoted(d, stmt->site->message));
        if (stmt->kind == STMT_ASM) text_format(&d->out, " %s", quoted(d, stmt->assembly.text));
        if (stmt->kind == STMT_LAUNCH) text_format(&d->out, " %s", mention(d, stmt->kernel));
        if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) dump_schedule(d, stmt->loop.schedule);
        if (stmt->kind == STMT_FOR) {
            if (stmt->loop.parallel) text_add(&d->out, " parallel");
            dump_var(d, stmt->loop.counter);
            EACH(reduction, stmt->loop.reductions) {
                text_add(&d->out, " reducing");
                dump_var(d, reduction.var);
            }
        }
        EACH(expr, stmt->exprs) dump_expr(d, expr);
        text_add_char(&d->out, '\n');
        dump_block(d, stmt->body, depth + 1);
        if (stmt->orelse.count) text_format(&d->out, "%*selse\n", 2 * depth, "");
        dump_block(d, stmt->orelse, depth + 1);
    }
}

const char *ir_dump(Context *cx, const Program *program) {
    Dumper d = {cx, {&cx->arena}, .is_lowered = program->stage == STAGE_LOWERED};
    if (d.is_lowered)
        EACH(export, program->exports) mention(&d, export.entry);
    else
        EACH(root, ir_roots(cx, program)) mention(&d, root);
    EACH(function, program->functions) mention(&d, function);

    for (int i = 0; i < d.queue.count; i++) {
        const Function *function = d.queue.items[i];
        text_format(&d.out, "function %s", function->name);
        d.var_names = d.name_counts = (Map){0};
        EACH(param, function->params) dump_var(&d, param);
        text_format(&d.out, " -> %s\n", function->result->name);
        dump_block(&d, function->body, 1);
    }
    return text_string(&d.out);
}
