// Checks an @elementwise function. It has an instance for each combination of its types and its options' values, which
// ops.c describes for the planner and wraps in loops:
//
//     def f[T: (f32, f64)](x: T, *, fast: bool = False)    to    four instances
#include "check/ops.h"

enum { MOST_OPTIONS = 4 };

// The planner picks an instance from the inputs' dtypes, so each type parameter must be the type of some.
static void describe_params(OpChecker *o) {
    Evaluator *ev = o->unit->ev;
    const AstDef *ast = o->def->ast;
    ndt_op_info *info = &o->op.info;
    Values unknown = {NEW_ARRAY(ev->arena, Value, ast->type_params.count), ast->type_params.count, 0};
    Scope *scope = type_scope(ev, o->def, unknown);
    // For each type parameter, this holds one more than the position of the first parameter of that type.
    int *users = NEW_ARRAY(ev->arena, int, unknown.count);
    info->params = o->params = NEW_ARRAY(ev->arena, ndt_op_param, ast->params.count);

    EACH(param, ast->params) {
        ndt_op_param *described = &o->params[param_index];
        *described = (ndt_op_param){param.name, .group = NDT_NO_GROUP};
        Value type = param.annotation ? annotation_value(ev, scope, param.annotation) : value_none();
        if (type.kind == VALUE_TYPE_VARIABLE && !users[type.integer]) users[type.integer] = param_index + 1;
        if (type.kind == VALUE_TYPE_VARIABLE)
            described->group = (uint8_t)(users[type.integer] - 1);
        else if (!value_number_type(type, false))
            fail_with_help(ev->cx, param.span, "an @elementwise function sees one element of each array, as in x: f32",
                           "the parameter '%s' needs a number type or a type parameter as its annotation", param.name);
        if (param.kind == PARAM_KEYWORD &&
            (value_number_type(type, false) != T_BOOL || info->option_count == MOST_OPTIONS ||
             o->def->defaults.items[param_index].kind != VALUE_BOOL))
            fail_at(ev->cx, param.span,
                    "a keyword-only parameter is an option, and an op can have up to %d, each a bool with a default",
                    MOST_OPTIONS);
        *(param.kind == PARAM_KEYWORD ? &info->option_count : &info->input_count) += 1;
        describe_default(o, described, param.span, o->def->defaults.items[param_index]);
    }

    if (!info->input_count) fail_at(ev->cx, ast->span, "an @elementwise function needs a parameter");
    EACH(param, ast->type_params)
        if (!users[param_index])
            fail_at(ev->cx, param.span, "no parameter has the type %s, so a call could not choose it", param.name);
}

static bool only_compares_or_divides(const AstDef *def, const AstExpr *expr) {
    bool does = expr->kind == AST_INT || expr->kind == AST_FLOAT || expr->kind == AST_COMPARE;
    Operator op = expr->kind == AST_BINARY || expr->kind == AST_UNARY ? expr->op : OP_ADD;
    does |= op == OP_DIV || op == OP_AND || op == OP_OR || op == OP_NOT || op == OP_BIT_AND || op == OP_BIT_OR ||
            op == OP_BIT_XOR;
    EACH(param, def->params) does |= expr->kind == AST_NAME && same_text(expr->text, param.name);
    EACH(arg, expr->args) does = does && only_compares_or_divides(def, arg);
    return does;
}

// Whether the op only compares and divides, so that a wider integer type changes no result. This is judged from the
// syntax, since an instance no longer shows where it read its type, as in sizeof(T).
static bool ignores_width(const AstDef *def) {
    EACH(stmt, def->body)
        if (stmt->kind != AST_EXPRESSION || stmt->value->kind != AST_STRING)
            return stmt->kind == AST_RETURN && stmt->value && only_compares_or_divides(def, stmt->value);
    return false;
}

// Returns what a loop calls for the current instance. A loop passes only inputs, so the options' values become
// defaults.
static Value callee_of(const OpChecker *o) {
    Evaluator *ev = o->unit->ev;
    const ndt_op_info *info = &o->op.info;
    Def *def = (Def *)o->def;
    if (info->option_count) {
        *(def = NEW(ev->arena, Def)) = *o->def;
        def->defaults = *value_items(ev, VALUE_TUPLE, def->defaults).items;
    }
    for (int i = 0; i < info->option_count; i++)
        def->defaults.items[info->input_count + i] = value_bool(o->options >> i & 1);

    Value function = {VALUE_FUNCTION, .def = def};
    return o->type_args.count
               ? value_subscript(ev, def->ast->span, function, value_items(ev, VALUE_TUPLE, o->type_args))
               : function;
}

// Gives the callee a definition of its own, which may then be changed.
static Def *copy_def(Evaluator *ev, Value *callee) {
    if (callee->kind == VALUE_GENERIC) *callee = value_items(ev, VALUE_GENERIC, *callee->items);
    Value *function = callee->kind == VALUE_GENERIC ? &ITEM(*callee, 0) : callee;
    Def *def = NEW(ev->arena, Def);
    *def = *function->def;
    function->def = def;
    return def;
}

typedef struct {
    Arena *arena;
    Map searched; // the functions
    bool is_found;
} LongSearch;

static bool find_long_code(Expr *expr, void *data) {
    LongSearch *search = data;
    search->is_found |= expr->kind == EXPR_INTRINSIC && expr->intrinsic->is_long_on_gpu;
    if (expr->kind == EXPR_CALL && !map_get_at(&search->searched, expr->function)) {
        map_set_at(search->arena, &search->searched, expr->function, search);
        ir_visit_exprs(expr->function->body, find_long_code, search);
    }
    return true;
}

// A GPU's loop has 8 or more copies of its op, and copies of a function such as `sin` would be most of the build. This
// gives a form of such an op that is never inlined, and for any other op `callee` itself.
static Value outline_if_long(Evaluator *ev, Value callee, const Function *instance) {
    LongSearch search = {ev->arena};
    ir_visit_exprs(instance->body, find_long_code, &search);
    if (search.is_found) copy_def(ev, &callee)->c_attrs = split_words(ev->arena, "__noinline__", " ");
    return callee;
}

static void check_instance(void *data) {
    OpChecker *o = data;
    Span span = o->def->ast->span;
    Function *function = instantiate(o->unit, resolve_signature(o->unit, NULL, o->def, o->type_args, NULL), span);
    Fields inputs = {0};
    EACH(param, function->params) {
        Value fallback = o->def->defaults.items[param_index];
        if (!is_real_or_complex_type(param->type))
            fail_at(o->unit->cx, span, "an @elementwise function takes numbers, not %s", param->type->name);
        if (fallback.kind && o->params[param_index].group == NDT_NO_GROUP)
            require_fit(o->unit->ev, o->def->ast->params.items[param_index].span, param->type, fallback);
        PUSH(o->unit->ev->arena, inputs, {NULL, param->type});
    }
    add_op_instance(o, function, inputs, callee_of(o));
    if (o->unit->program->options.target == NDT_CUDA)
        PUSH(o->unit->ev->arena, o->outlined, outline_if_long(o->unit->ev, LAST(o->callees), function));
}

// Returns a bit for each f16 operand that a CPU loop converts to or from f32 itself (see halves.c). An op that merely
// copies must keep the bits, and a result that is wider than f32 must be rounded only once, so those are left out.
static unsigned find_halves(const OpChecker *o, const ndt_part *loop, const uint8_t *own) {
    const ndt_op_info *info = &o->op.info;
    unsigned halves = 0;
    for (int k = 0; k < loop->operand_count; k++) {
        bool is_input = k < info->input_count;
        bool gains = is_input || own[k] == NDT_F32;
        if (own[k] == NDT_F16) gains = info->cost && (is_input || info->output_count == 1);
        halves |= (unsigned)(gains && loop->dtypes[k] == NDT_F16) << k;
    }
    return halves;
}

// Returns the form of the op that takes and gives the operands in `halves` as f32.
static Value carrying_callee(const OpChecker *o, const ndt_part *loop, const uint8_t *own, unsigned halves) {
    const ndt_op_info *info = &o->op.info;
    Value callee = o->callees.items[loop->instance];
    if (!halves) return callee;

    Def *def = copy_def(o->unit->ev, &callee);
    for (int k = 0; k < loop->operand_count; k++)
        if (halves >> k & 1 && own[k] == NDT_F16)
            def->carried |= 1U << (k < info->input_count ? k : k + info->option_count);
    return callee;
}

// Memory hides the cost of a call only if the elements are wide. A `sin` of bf16 would take a fifth longer.
static Value gpu_callee(const OpChecker *o, const ndt_part *loop) {
    for (int k = 0; k < loop->operand_count; k++)
        if (ndt_dtypes[loop->dtypes[k]].size < 4) return o->callees.items[loop->instance];
    return o->outlined.items[loop->instance];
}

static Values loop_arguments(const OpChecker *o, const ndt_part *loop, Value inputs, Value outputs) {
    if (ndt_loop_form(loop->kind) == NDT_MULTIPLIES) {
        Value args[] = {o->callees.items[loop->instance], inputs, outputs, value_int(loop->kind / NDT_FIRST_VARIANT),
                        value_bool(o->op.instances.items[loop->instance]->effects & EFFECT_FAILS)};
        return *value_items(o->unit->ev, VALUE_TUPLE, (Values){args, COUNT_OF(args), 0}).items;
    }
    ndt_part own = plain_loop(&o->op.info, loop->instance, loop->kind);
    bool is_cpu = o->unit->program->options.target == NDT_CPU;
    unsigned halves = is_cpu ? find_halves(o, loop, own.dtypes) : 0;
    Value callee = is_cpu ? carrying_callee(o, loop, own.dtypes, halves) : gpu_callee(o, loop);
    Value args[] = {callee, inputs, outputs, value_int(halves)};
    return *value_items(o->unit->ev, VALUE_TUPLE, (Values){args, COUNT_OF(args), 0}).items;
}

void check_elementwise(Unit *unit, const Def *def, const char *name, Wanted wanted) {
    OpChecker o = {.unit = unit,
                   .def = def,
                   .what = "an @elementwise function",
                   .loop_arguments = loop_arguments,
                   .op.info.name = name};
    bool sound = true;
    describe_params(&o);
    EACH(type_args, type_combinations(unit->ev, def)) {
        o.type_args = type_args;
        for (o.options = 0; o.options < 1U << o.op.info.option_count; o.options++)
            sound &= attempt(unit->cx, check_instance, &o);
    }
    o.op.info.ignores_width = ignores_width(def->ast);
    if (sound) add_op(&o, wanted);
}
