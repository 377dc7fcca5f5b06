// Writes out the functions of stdlib/numpy/ where they are called, so that their loops can be fused with the caller's.
//
//     def outer(a, b):                  np.outer(x, y)    to    array = allocate(len(x), len(y))
//         out = allocate(...)                                   for i ...: for j ...: array[i, j] = x[i] * y[j]
//
// A parameter stands for its operand itself, and so does a local that is assigned in only one block. So constants stay
// constants, tuples can be taken apart, and one function serves every rank. Such a function returns only outside its
// run-time branches and loops. Its errors, at compile time and at run time, are reported at the user's call.
#include "check/arrays.h"
#include "syntax/syntax.h"

bool is_array_function(const Def *def) {
    return def->role == ROLE_HELPER && is_array_library(def->ast->span);
}

bool bind_operand(Checker *c, Local *local, Operand value) {
    if (!c->is_expansion || local->is_variable) return false;
    if (local->bound && local->bound_in != c->out) c->changed = local->is_variable = true;
    local->bound = NEW(c->arena, Operand);
    *local->bound = hold(c, value);
    local->bound_in = c->out;
    scope_set(c->ev, c->scope, local->name, is_constant(value) ? value.value : (Value){VALUE_RUNTIME});
    flow_set(c->flow, local, true);
    return true;
}

static bool move_to_caller(Expr *expr, void *span) {
    if (expr->span.source && expr->span.source->is_library) expr->span = *(Span *)span;
    return true;
}

void move_expr_to_caller(Expr *expr, Span span) {
    ir_visit_expr(expr, move_to_caller, &span);
}

static void move_block_to_caller(Context *cx, Block block, Span span) {
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) move_expr_to_caller(expr, span);
        move_block_to_caller(cx, stmt->body, span);
        move_block_to_caller(cx, stmt->orelse, span);
        if (!stmt->span.source || !stmt->span.source->is_library) continue;
        stmt->span = span;
        if (stmt->kind == STMT_FAIL)
            stmt->site->message =
                ir_fail(cx, &(Block){0}, span, strstr(stmt->site->message, ": ") + 2, NO_EXPRS)->site->message;
    }
}

static Operand as_seen_by_caller(Checker *c, Operand result, Span span) {
    result.span = span;
    result.is_numpy_number |= result.kind == OPERAND_EXPR && result.expr->type == T_BOOL;
    result.is_from_numpy = result.is_numpy_number;
    if (result.kind == OPERAND_EXPR) move_expr_to_caller(result.expr, span);
    if (result.kind == OPERAND_EXPR || is_constant(result)) return result;
    result.items = copy_operands(c, result.items);
    EACH(item, result.items) result.items.items[item_index] = as_seen_by_caller(c, item, span);
    return result;
}

// Returns an operand for each parameter, with a tuple for one such as *shape.
static Operands arrange(Checker *c, Span span, const Def *def, Operands args, Strings keywords) {
    while (keywords.count < args.count) PUSH(c->arena, keywords, NULL);
    EACH(keyword, keywords) {
        bool is_known = !keyword;
        EACH(param, keyword ? def->ast->params : (AstParams){0}) is_known |= same_text(param.name, keyword);
        if (!is_known)
            fail_with_help(c->cx, args.items[keyword_index].span, NUMPY_HELP,
                           "NumPy's keyword '%s' of %s() is not supported in a kernel", keyword,
                           def->ast->name + (*def->ast->name == '_'));
    }
    const int *targets = match_arguments(c->cx, span, def->ast->name, def->ast->params, keywords);
    Operands arranged = {0};
    EACH(param, def->ast->params) {
        Operands given = {0};
        EACH(arg, args)
            if (targets[arg_index] == param_index) PUSH(c->arena, given, arg);
        if (param.kind == PARAM_REST)
            PUSH(c->arena, arranged, group_operand(c, OPERAND_TUPLE, given, span));
        else
            PUSH(c->arena, arranged,
                 given.count ? given.items[0] : constant_operand(def->defaults.items[param_index], span));
    }
    return arranged;
}

static void run_expansion(Checker *e, Values type_args, Operands args, Block *body) {
    e->scope = scope_new(e->ev, type_scope(e->ev, e->def, type_args));
    start_pass(e, body);
    e->returned = constant_operand(value_none(), NO_SPAN);
    EACH(param, e->def->ast->params) assign_local(e, find_local(e, param.name), param.span, args.items[param_index]);
    check_block(e, syntax_body(e->cx, e->def->ast), body);
}

Operand expand_call(Checker *c, Span span, const Def *def, Values type_args, Operands args, Strings keywords) {
    Context *cx = c->cx;
    guard_stack(cx, span);
    args = copy_operands(c, args);
    EACH(arg, args) args.items[arg_index] = hold(c, arg);
    args = arrange(c, span, def, args, keywords);

    Checker e = {.unit = c->unit,
                 .ev = c->ev,
                 .cx = cx,
                 .arena = c->arena,
                 .def = def,
                 .function = c->function,
                 .is_library = true,
                 .is_expansion = true,
                 .checks = c->checks};
    Block body = {0};
    int first_error = cx->diagnostics.count;
    add_bindings(&e);
    for (int pass = 0; !pass || e.changed; pass++) {
        cx->diagnostics.count = first_error;
        run_expansion(&e, type_args, args, &body);
        end_pass(&e, pass);
    }

    if (cx->diagnostics.count > first_error) {
        cx->diagnostics.count = first_error + 1;
        if (LAST(cx->diagnostics).span.source->is_library) LAST(cx->diagnostics).span = span;
        unwind(cx);
    }
    if (!c->is_expansion) move_block_to_caller(cx, body, span);
    ir_extend(cx, c->out, body);
    return c->is_expansion ? e.returned : as_seen_by_caller(c, e.returned, span);
}

Operand call_array_function(Checker *c, Span span, const char *name, Operands args) {
    return expand_call(c, span, array_syntax(c->ev, span, name).def, (Values){0}, args, (Strings){0});
}

static bool mark_global(Expr *expr, void *unused) {
    (void)unused;
    if (ir_means(expr, MEANS_ALLOCATE)) expr->is_table = true;
    return true;
}

Operand read_only_copy(Checker *c, Span span, Operand value) {
    if (!is_array(value)) return value;
    Block block = {0}, *outer = c->out;
    value = hold(c, value);
    c->out = &block;
    value = call_array_function(c, span, "copy", OPERANDS(c, value));
    c->out = outer;
    ir_visit_exprs(block, mark_global, NULL);
    ir_extend(c->cx, c->out, block);
    return value;
}

Operand library_message(Checker *c, const AstExpr *expr) {
    const char *text = "";
    EACH(part, expr->args) {
        Operand shown = check_expr(c, part->kind == AST_FORMAT ? part->args.items[0] : part, NULL);
        const char *piece = !is_constant(shown)             ? operand_description(shown)
                            : is_value(shown, VALUE_STRING) ? shown.value.text
                                                            : value_repr(c->ev, shown.value);
        text = arena_format(c->arena, "%s%s", text, piece);
    }
    return constant_operand(value_string(text), expr->span);
}

Operand check_deferred(Checker *c, Span span, const Deferred *deferred) {
    Checker global = *c;
    global.scope = deferred->scope;
    global.locals = (Map){0};
    Operand value = read_only_copy(c, span, check_expr(&global, deferred->expr, NULL));
    value.span = span;
    return value;
}
