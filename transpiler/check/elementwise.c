// An @elementwise function: describes its instances for the planner, and sets each in the loops of stdlib/_loops.
#include "check/checker.h"

#include <math.h>

enum { MOST_OPTIONS = 4 };

typedef struct {
    Unit *unit;
    const Def *def;
    Op op;
    ndt_op_param *params;
    VEC(uint8_t) rows;
    Values callees;   // for each instance, what a loop calls
    Values type_args; // of the instance being checked
    unsigned options; // likewise, a bit each
} OpChecker;

static void describe_default(const OpChecker *o, ndt_op_param *param, Span span, Value value) {
    param->fallback_dtype = !value.kind                 ? NDT_STRUCT
                            : value.kind == VALUE_BOOL  ? NDT_BOOL
                            : value.kind == VALUE_FLOAT ? NDT_F64
                            : value.integer > INT64_MAX ? NDT_U64
                                                        : NDT_I64;
    if (value.kind && (!value_is_number(value) || (value_is_int(value) && !type_of_literal(value.integer, NULL))))
        fail_at(o->unit->cx, span, "the default of '%s' must be a number", param->name);
    if (value.kind == VALUE_FLOAT) memcpy(&param->fallback, &value.real, sizeof value.real);
    if (value_is_int(value)) param->fallback = (uint64_t)value.integer;
}

// The planner picks an instance from the inputs' dtypes, so each type parameter must be the type of some.
static void describe_params(OpChecker *o) {
    Evaluator *ev = o->unit->ev;
    const AstDef *ast = o->def->ast;
    ndt_op_info *info = &o->op.info;
    Values unknown = {NEW_ARRAY(ev->arena, Value, ast->type_params.count), ast->type_params.count, 0};
    Scope *scope = type_scope(ev, o->def, unknown);
    int *users = NEW_ARRAY(ev->arena, int, unknown.count); // the first of each, plus one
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

// Judged from the text, since an instance no longer shows where it read its type, as in sizeof(T).
static bool ignores_width(const AstDef *def) {
    EACH(stmt, def->body)
        if (stmt->kind != AST_EXPRESSION || stmt->value->kind != AST_STRING)
            return stmt->kind == AST_RETURN && stmt->value && only_compares_or_divides(def, stmt->value);
    return false;
}

static Fields outputs_of(const OpChecker *o, const Type *result) {
    Context *cx = o->unit->cx;
    Fields outputs = result->kind == TYPE_TUPLE ? result->fields : (Fields){0};
    bool fits = outputs.count > 1 && !has_trait(result, TRAIT_DATACLASS);
    EACH(output, outputs) fits &= is_number(output.type);
    if (is_number(result)) PUSH(&cx->arena, outputs, {NULL, result});
    if (!fits && !is_number(result))
        fail_at(cx, o->def->ast->span, "an @elementwise function returns a number or a tuple of several, not %s",
                result->name);
    if (o->op.instances.count && outputs.count != o->op.info.output_count)
        fail_at(cx, o->def->ast->span, "every instance of '%s' must return as many numbers", o->def->ast->name);
    if (o->def->ast->params.count + outputs.count > NDT_MOST_OPERANDS)
        fail_at(cx, o->def->ast->span, "an @elementwise function can have at most %d parameters and results",
                NDT_MOST_OPERANDS);
    return outputs;
}

// A loop passes only the inputs, so the options' values become their defaults.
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

static void check_instance(void *data) {
    OpChecker *o = data;
    Context *cx = o->unit->cx;
    ndt_op_info *info = &o->op.info;
    Span span = o->def->ast->span;
    Function *function = instantiate(o->unit, resolve_signature(o->unit, NULL, o->def, o->type_args, NULL), span);
    Fields outputs = outputs_of(o, function->result);
    EACH(param, function->params)
        if (!is_number(param->type))
            fail_at(cx, span, "an @elementwise function takes numbers, not %s", param->type->name);
    EACH(param, function->params) {
        int option = param_index - info->input_count;
        Value fallback = o->def->defaults.items[param_index];
        if (fallback.kind && o->params[param_index].group == NDT_NO_GROUP)
            require_fit(o->unit->ev, o->def->ast->params.items[param_index].span, param->type, fallback);
        o->params[param_index].dtypes |= (uint16_t)(1 << param->type->dtype);
        PUSH(&cx->arena, o->rows, (uint8_t)(option < 0 ? param->type->dtype : o->options >> option & 1));
    }
    EACH(output, outputs) PUSH(&cx->arena, o->rows, (uint8_t)output.type->dtype);
    info->output_count = outputs.count;
    info->cost = (int32_t)fmin(fmax(info->cost, ir_cost(function->body)), 1e6);
    PUSH(&cx->arena, o->op.instances, function);
    PUSH(&cx->arena, o->callees, callee_of(o));
}

ndt_part plain_loop(const ndt_op_info *op, int instance, int kind) {
    ndt_part part = {op->name, op->input_count + op->output_count, instance, kind};
    for (int k = 0; k < part.operand_count; k++)
        part.dtypes[k] = ndt_op_instance(op, instance)[k < op->input_count ? k : k + op->option_count];
    return part;
}

// On the CPU, a loop converts these f16 operands to and from f32 itself: a bit for each. A mere copy keeps their bits,
// and a result that is wider than f32 must be rounded only once.
static unsigned find_halves(const OpChecker *o, const ndt_part *part, const uint8_t *own) {
    const ndt_op_info *info = &o->op.info;
    unsigned halves = 0;
    for (int k = 0; k < part->operand_count && o->unit->program->options.target == NDT_CPU; k++) {
        bool is_input = k < info->input_count;
        bool gains =
            own[k] == NDT_F16 ? info->cost && (is_input || info->output_count == 1) : is_input || own[k] == NDT_F32;
        halves |= (unsigned)(gains && part->dtypes[k] == NDT_F16) << k;
    }
    return halves;
}

// The form of the op that takes and gives those as f32.
static Value carrying_callee(const OpChecker *o, const ndt_part *part, const uint8_t *own, unsigned halves) {
    Evaluator *ev = o->unit->ev;
    const ndt_op_info *info = &o->op.info;
    Value callee = o->callees.items[part->instance];
    if (!halves) return callee;
    if (callee.kind == VALUE_GENERIC) callee = value_items(ev, VALUE_GENERIC, *callee.items);
    Value *function = callee.kind == VALUE_GENERIC ? &ITEM(callee, 0) : &callee;
    Def *def = NEW(ev->arena, Def);
    *def = *function->def;
    for (int k = 0; k < part->operand_count; k++)
        if (halves >> k & 1 && own[k] == NDT_F16)
            def->carried |= 1U << (k < info->input_count ? k : k + info->option_count);
    function->def = def;
    return callee;
}

static void add_loop(const OpChecker *o, ndt_part wanted) {
    Unit *unit = o->unit;
    Evaluator *ev = unit->ev;
    Span span = o->def->ast->span;
    const char *kind = ndt_loop_kind_name(wanted.kind);
    const char *loops = unit->program->options.target == NDT_CUDA ? "ndt._loops.cuda" : "ndt._loops.cpu";
    if (wanted.instance >= o->callees.count || wanted.operand_count != o->op.info.input_count + o->op.info.output_count)
        fail_at(ev->cx, span, "'%s' has changed since it was loaded", wanted.name);
    Values sides[2] = {0};
    Text name = {ev->arena};
    text_format(&name, "%s_%d_%s", wanted.name, wanted.instance, kind);
    for (int k = 0; k < wanted.operand_count; k++) {
        PUSH(ev->arena, sides[k >= o->op.info.input_count], value_type(&NUMBER_TYPES[wanted.dtypes[k]]));
        text_format(&name, "_%s", ndt_dtypes[wanted.dtypes[k]].name);
    }
    ndt_part own = plain_loop(&o->op.info, wanted.instance, wanted.kind);
    unsigned halves = find_halves(o, &wanted, own.dtypes);
    Value args[] = {carrying_callee(o, &wanted, own.dtypes, halves), value_items(ev, VALUE_TUPLE, sides[0]),
                    value_items(ev, VALUE_TUPLE, sides[1]), value_int(halves)};
    const Def *loop = eval_import(ev, span, loops, kind).def;
    Values type_args = *value_items(ev, VALUE_TUPLE, (Values){args, loop->ast->type_params.count, 0}).items;
    Signature signature = resolve_signature(unit, NULL, loop, type_args, NULL);
    signature.name = name.data;
    ndt_part *part = NEW(ev->arena, ndt_part);
    *part = wanted;
    PUSH(ev->arena, unit->program->exports, {name.data, wanted.name, instantiate(unit, signature, span), .loop = part});
}

void check_op(Unit *unit, const Def *def, const char *name, Wanted wanted) {
    OpChecker o = {unit, def, {{name}}};
    ndt_device target = unit->program->options.target;
    bool sound = true;
    describe_params(&o);
    EACH(type_args, type_combinations(unit->ev, def)) {
        o.type_args = type_args;
        for (o.options = 0; o.options < 1U << o.op.info.option_count; o.options++)
            sound &= attempt(unit->cx, check_instance, &o);
    }
    if (!sound) return;
    EACH(param, def->ast->params)
        if (o.params[param_index].fallback_dtype == NDT_F64 && !(o.params[param_index].dtypes >> NDT_F16))
            fail_at(unit->cx, param.span, "the default of '%s' is a float, and it takes only integers", param.name);
    o.op.info.instance_count = o.op.instances.count;
    o.op.info.instances = o.rows.items;
    o.op.info.ignores_width = ignores_width(def->ast);
    PUSH(unit->ev->arena, unit->program->ops, o.op);
    EACH(part, wanted.parts)
        if (part.operand_count && same_text(part.name, name)) add_loop(&o, part);
    for (int instance = 0; wanted.kind == WANT_ALL && instance < o.op.instances.count; instance++)
        for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++)
            if (ndt_device_has_loop(target, kind)) add_loop(&o, plain_loop(&o.op.info, instance, kind));
    EACH(instance, wanted.kind == WANT_FAULTS ? o.op.instances : (Functions){0}) {
        if (target == NDT_CUDA) instance->sides |= SIDE_DEVICE;
        PUSH(unit->ev->arena, unit->program->functions, instance);
    }
}
