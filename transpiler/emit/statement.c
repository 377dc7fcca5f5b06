// Prints statements and functions. It breaks long lines, and records for each line the span that it came from.
//
//     for [simd] i 0 n 1                       #pragma omp simd
//       assign (at y i) 0.0        becomes     for (int64_t i = 0; i < n; i++) {
//                                                  y[i] = 0.0f;
//                                              }
#include "base/files.h"
#include "emit/printer.h"

enum { LINE_WIDTH = 120 };

static void print_block(Printer *p, Block block);

// A debugger would look for a relative name in the build folder, which is gone.
static const char *debug_name(Printer *p, const Source *source) {
    const char *name = map_get_at(&p->source_names, source);
    if (name) return name;
    bool is_full = p->program->is_built_here && *source->path != '<';
    name = string_literal(p, is_full ? path_absolute(p->arena, source->path) : source->name);
    map_set_at(p->arena, &p->source_names, source, (void *)name);
    return name;
}

static void start_line(Printer *p, Span span) {
    // A brace belongs to the line before it, and not to the next number.
    if (p->program->options.debug && !span.source && p->result.lines.count) span = LAST(p->result.lines);
    if (p->program->options.debug && span.source) {
        PUSH(p->arena, p->result.lines, span);
        text_format(p->out, "#line %d %s\n", span_line(span), debug_name(p, span.source));
    }
    PUSH(p->arena, p->result.lines, span);
    text_format(p->out, "%*s", 4 * p->depth, "");
}

// Finds where to break a line that is too long: after its outermost comma or operator, and not near its start. It gives
// 0 if there is no such place.
static size_t find_break(const char *line, size_t room) {
    size_t best = 0, earliest = strspn(line, " ") + 16;
    int depth = 0, best_rank = INT32_MAX;
    for (size_t at = 0; line[at] && (at <= room || !best); at++) {
        if (line[at] == '"')
            while (line[++at] != '"') at += line[at] == '\\';
        depth += (strchr("([{", line[at]) != NULL) - (strchr(")]}", line[at]) != NULL);
        if (at < earliest) continue;
        bool assigns = !depth && line[at - 1] == '=' && strchr(" +-*/", line[at - 2]);
        int binding = strchr("*/", line[at - 1]) ? 2 : 0;
        int rank = 3 * depth + (assigns ? 1 : binding);
        if (line[at] != ' ' || !(assigns || strchr(",;+-*/&|?:", line[at - 1])) || rank > best_rank) continue;
        best = at;
        best_rank = rank;
    }
    return best;
}

static size_t line_start(const Printer *p) {
    const char *newline = memrchr(p->out->data, '\n', p->out->length);
    return newline ? (size_t)(newline + 1 - p->out->data) : 0;
}

// Ends the line, broken to fit unless a debugger is counting lines.
static void end_line(Printer *p, const char *last) {
    text_add(p->out, last);
    size_t start = line_start(p), indent = 0, at = 0;
    if (!p->program->options.debug && p->out->length - start > LINE_WIDTH && p->depth < 12) {
        const char *rest = arena_string(p->arena, p->out->data + start, p->out->length - start),
                   *end = rest + strlen(rest);
        p->out->length = start;
        for (; (size_t)(end - rest) + indent > LINE_WIDTH && (at = find_break(rest, LINE_WIDTH - indent));
             rest += at + 1) {
            indent = 4 * (size_t)p->depth + 8;
            text_format(p->out, "%.*s\n%*s", (int)at, rest, (int)indent, "");
            PUSH(p->arena, p->result.lines, LAST(p->result.lines));
        }
        text_add(p->out, rest);
    }
    text_add_char(p->out, '\n');
}

void print_line(Printer *p, Span span, const char *text) {
    start_line(p, span);
    text_add(p->out, text);
    text_add_char(p->out, '\n');
}

void print_statement(Printer *p, Span span, const char *format, ...) {
    va_list args;
    p->depth++;
    start_line(p, span);
    va_start(args, format);
    text_vformat(p->out, format, args);
    va_end(args);
    end_line(p, ";");
    p->depth--;
}

static const char *declaration(Printer *p, const Var *var, const char *name) {
    static const struct {
        Qualifier qualifier;
        const char *word;
    } words[] = {{QUALIFIER_STATIC, "static"},     {QUALIFIER_EXTERN, "extern"},
                 {QUALIFIER_CONST, "const"},       {QUALIFIER_GRID_CONSTANT, "__grid_constant__"},
                 {QUALIFIER_SHARED, "__shared__"}, {QUALIFIER_VOLATILE, "volatile"}};

    Storage storage = var->storage;
    Text out = {p->arena};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (storage.qualifiers & words[i].qualifier) text_format(&out, "%s ", words[i].word);
    EACH(attribute, storage.attributes) text_format(&out, "%s ", attribute);
    if (storage.alignment) text_format(&out, "__attribute__((aligned(%d))) ", storage.alignment);
    if (storage.cleanup) text_format(&out, "__attribute__((cleanup(%s))) ", use_support(p, storage.cleanup));
    if (storage.qualifiers & QUALIFIER_RESTRICT && var->type->kind == TYPE_POINTER)
        name = arena_format(p->arena, "__restrict__ %s", name);
    text_add(&out, declarator(p, var->type, name));
    return out.data;
}

static void print_assignment(Printer *p, const Stmt *stmt) {
    const Expr *place = stmt->exprs.items[0], *value = LAST(stmt->exprs);
    if (stmt->assign.declares) {
        text_format(p->out, "%s = ", declaration(p, place->var, declare_name(p, place->var)));
        print_initializer(p, value);
        return;
    }
    print_expr(p, place, BIND_NONE);
    text_format(p->out, " %s= ", stmt->assign.compound ? operator_info(value->op)->c : "");
    print_expr(p, stmt->assign.compound ? ARG(value, 1) : value, BIND_NONE);
}

static void print_assembly(Printer *p, const Stmt *stmt) {
    bool is_pure = !(stmt->assembly.effects & EFFECT_WRITES);
    PUSH(p->arena, p->result.assembly, (Stmt *)stmt);
    p->result.needs_hopper |= stmt->assembly.needs_hopper;
    text_format(p->out, "asm%s(%s :", is_pure ? "" : " volatile", string_literal(p, stmt->assembly.text));
    EACH(operand, stmt->exprs) {
        bool is_output = operand_index < stmt->assembly.outputs;
        int64_t size = type_size(operand->type);
        if (operand_index == stmt->assembly.outputs)
            text_add(p->out, " :");
        else if (operand_index)
            text_add_char(p->out, ',');

        // PTX's constraints name a register by its kind and size: 2, 4 or 8 bytes.
        const char *constraints = is_float(operand->type) ? " fd" : "hrl";
        const char *access = stmt->assembly.updates ? "+" : "=";
        text_format(p->out, " \"%s%c\"(", is_output ? access : "", constraints[size / 4]);
        print_expr(p, operand, BIND_NONE);
        text_add_char(p->out, ')');
    }
    if (!is_pure) text_add(p->out, stmt->exprs.count == stmt->assembly.outputs ? " : : \"memory\"" : " : \"memory\"");
    text_add_char(p->out, ')');
}

static void print_declaration(Printer *p, const Stmt *stmt) {
    const Var *var = stmt->exprs.items[0]->var;
    if (!var->heap_alignment) {
        text_add(p->out, declaration(p, var, declare_name(p, var)));
        return;
    }
    text_format(p->out, "%s(%s, %s, ", use_support(p, "NDT_LARGE_ARRAY"), type_name(p, var->type->element),
                declare_name(p, var));
    if (stmt->exprs.count > 1)
        print_expr(p, LAST(stmt->exprs), BIND_NONE);
    else
        text_format(p->out, "%lld", (long long)var->type->length);
    text_format(p->out, ", %d)", var->heap_alignment);
}

static void print_simple(Printer *p, const Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_ASSIGN: print_assignment(p, stmt); break;
    case STMT_ASM: print_assembly(p, stmt); break;
    case STMT_DECLARE: print_declaration(p, stmt); break;
    case STMT_EVAL: print_expr(p, stmt->exprs.items[0], BIND_NONE); break;
    case STMT_BREAK: text_add(p->out, "break"); break;
    case STMT_CONTINUE: text_add(p->out, "continue"); break;
    default:
        text_add(p->out, stmt->exprs.count ? "return " : "return");
        print_list(p, stmt->exprs.items, stmt->exprs.count);
    }
    end_line(p, ";");
}

static void print_for_header(Printer *p, const Stmt *stmt) {
    const char *name = declare_name(p, stmt->loop.counter);
    const Expr *step =
        LOOP_STEP(stmt)->kind == EXPR_CAST && LOOP_STEP(stmt)->implicit ? ARG(LOOP_STEP(stmt), 0) : LOOP_STEP(stmt);
    bool falls = step->kind == EXPR_CONST && step->integer < 0;
    text_format(p->out, "for (int64_t %s = ", name);
    print_expr(p, LOOP_START(stmt), BIND_NONE);
    text_format(p->out, "; %s %c ", name, falls ? '>' : '<');
    print_expr(p, LOOP_STOP(stmt), operator_info(OP_ADD)->precedence);

    if (ir_is_int(step, falls ? -1 : 1)) {
        text_format(p->out, "; %s%s", name, falls ? "--" : "++");
    } else if (stmt->loop.saturates) {
        text_format(p->out, "; %s = %s(%s, ", name, use_support(p, "ndt_advance"), name);
        print_expr(p, step, BIND_NONE);
        text_add_char(p->out, ')');
    } else {
        text_format(p->out, "; %s += ", name);
        print_expr(p, step, BIND_NONE);
    }
}

static void print_compound(Printer *p, const Stmt *stmt) {
    int mark = p->scope.count;
    if (stmt->kind == STMT_FOR) {
        print_for_header(p, stmt);
    } else {
        text_add(p->out, stmt->kind == STMT_IF ? "if (" : "while (");
        print_expr(p, stmt->exprs.items[0], BIND_NONE);
    }

    // An `if` that holds only a jump goes on one line, if it fits.
    const Stmt *only =
        stmt->kind == STMT_IF && stmt->body.count == 1 && !stmt->orelse.count ? stmt->body.items[0] : NULL;
    if (only && only->kind >= STMT_BREAK && only->kind <= STMT_RETURN && !p->program->options.debug) {
        size_t start = line_start(p);
        const char *head = arena_format(p->arena, "%s", p->out->data + start);
        int lines = p->result.lines.count;
        text_add(p->out, ") ");
        print_simple(p, only);
        if (p->result.lines.count == lines) return;
        p->out->length = start; // it did not fit on the line
        text_add(p->out, head);
        p->result.lines.count = lines;
    }

    end_line(p, ") {");
    print_block(p, stmt->body);
    if (stmt->orelse.count == 1 && stmt->orelse.items[0]->kind == STMT_IF) {
        start_line(p, stmt->orelse.items[0]->span);
        text_add(p->out, "} else ");
        print_compound(p, stmt->orelse.items[0]);
    } else {
        if (stmt->orelse.count) print_line(p, NO_SPAN, "} else {");
        print_block(p, stmt->orelse);
        print_line(p, NO_SPAN, "}");
    }
    leave_scope(p, mark);
}

static const char *pragma_for(Printer *p, Schedule schedule) {
    if (schedule.kind == SCHEDULE_SIMD) return "#pragma omp simd";
    if (schedule.kind == SCHEDULE_UNROLLED && !schedule.copies) return "#pragma unroll";
    if (schedule.kind == SCHEDULE_UNROLLED)
        return arena_format(p->arena, "#pragma %s %d", p->cuda ? "unroll" : "GCC unroll", schedule.copies);
    p->result.uses_threads = true;
    return arena_format(p->arena, "#pragma omp parallel for schedule(static) num_threads(%s())",
                        use_support(p, "ndt_thread_count"));
}

static void print_block(Printer *p, Block block) {
    int mark = p->scope.count;
    p->depth++;
    EACH(stmt, block) {
        if (stmt->kind == STMT_FOR && stmt->loop.remark)
            print_line(p, stmt->span, arena_format(p->arena, "// %s", stmt->loop.remark));
        if ((stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) && stmt->loop.schedule.kind != SCHEDULE_DEFAULT)
            print_line(p, stmt->span, pragma_for(p, stmt->loop.schedule));
        start_line(p, stmt->span);
        if (stmt->kind == STMT_IF || stmt->kind == STMT_WHILE || stmt->kind == STMT_FOR)
            print_compound(p, stmt);
        else
            print_simple(p, stmt);
    }
    p->depth--;
    leave_scope(p, mark);
}

// Declares the parameters' names; the caller leaves their scope.
const char *function_head(Printer *p, const Function *function, const char *prefix, const char *name) {
    Text head = {p->arena};
    text_format(&head, "%s%s(", prefix, declarator(p, function->result, name));
    size_t row_start = 0;
    EACH(param, function->params) {
        const char *text = declaration(p, param, declare_name(p, param));
        bool breaks = param_index && head.length - row_start + strlen(text) + 5 > LINE_WIDTH;
        if (param_index) text_add(&head, breaks ? ",\n" : ", ");
        if (breaks) row_start = head.length;
        text_format(&head, "%s%s", breaks ? "        " : "", text);
    }
    text_add(&head, function->params.count ? ")" : "void)");
    return head.data;
}

void print_head(Printer *p, const Function *function, Span span, const char *prefix, const char *name) {
    const char *head = function_head(p, function, prefix, name);
    print_line(p, span, arena_format(p->arena, "%s {", head));
    for (const char *at = head; (at = strchr(at, '\n')); at++) PUSH(p->arena, p->result.lines, span);
}

void print_function(Printer *p, const Function *function, const char *prefix, const char *name) {
    int mark = p->scope.count;
    map_set_at(p->arena, &p->declared, function, p);
    print_head(p, function, function->span, prefix, name);

    Map used = ir_mentioned_vars(p->cx, function->body);
    EACH(param, function->params)
        if (!map_get_at(&used, param))
            print_line(p, NO_SPAN,
                       arena_format(p->arena, "    (void)%s;", (const char *)map_get_at(&p->local_names, param)));

    print_block(p, function->body);
    print_line(p, NO_SPAN, "}");
    print_line(p, NO_SPAN, "");
    leave_scope(p, mark);
}

static const char *cuda_sides(const Function *function) {
    if (!(function->sides & SIDE_DEVICE)) return "";
    if (function->is_global) return "__global__ ";
    return function->sides & SIDE_HOST ? "__host__ __device__ " : "__device__ ";
}

bool is_in_inner_unit(const Printer *p, const Function *function) {
    return p->program->has_two_units && is_inner_function(function);
}

const char *function_prefix(Printer *p, const Function *function) {
    Text prefix = {p->arena};
    if (function->is_global)
        text_format(&prefix, "%s ", use_support(p, "NDT_NAMED"));
    else if (!is_in_inner_unit(p, function))
        text_add(&prefix, function->inlining == INLINE_ALLOWED ? "static inline " : "static ");
    if (function->is_cold && !p->cuda) text_add(&prefix, "__attribute__((cold)) ");
    if (p->cuda) text_add(&prefix, cuda_sides(function));
    if (p->cuda && function->inlining == INLINE_FORCED) text_add(&prefix, "__forceinline__ ");
    EACH(attribute, function->attributes) text_format(&prefix, "%s ", attribute);
    if (function->inlining == INLINE_NEVER) text_add(&prefix, "__attribute__((noinline)) ");
    if (function->least_blocks)
        text_format(&prefix, "__launch_bounds__(%d, %d) ", function->most_threads, function->least_blocks);
    else if (function->most_threads)
        text_format(&prefix, "__launch_bounds__(%d) ", function->most_threads);
    return prefix.data;
}

const char *callee_name(Printer *p, const Function *function) {
    const char *name = map_get_at(&p->function_names, function);
    if (map_get_at(&p->declared, function)) return name;
    map_set_at(p->arena, &p->declared, function, p);
    int mark = p->scope.count;
    text_format(&p->prototypes[function->sides], "%s;\n",
                function_head(p, function, function_prefix(p, function), name));
    leave_scope(p, mark);
    return name;
}
