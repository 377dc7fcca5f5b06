// Describes an op's instances for libndt's planner, and makes its loops. A loop is a generic function of stdlib/_loops
// or stdlib/_products, instantiated with the op and the dtypes in memory, and exported under a name of this form:
//
//     OP_INSTANCE_KIND_DTYPE_DTYPE...
#include "check/ops.h"

#include <math.h>

static ndt_dtype dtype_of_default(Value value) {
    if (!value.kind) return NDT_STRUCT;
    if (value.kind == VALUE_BOOL) return NDT_BOOL;
    if (value.kind == VALUE_FLOAT) return NDT_F64;
    return value.integer > INT64_MAX ? NDT_U64 : NDT_I64;
}

void describe_default(const OpChecker *o, ndt_op_param *param, Span span, Value value) {
    param->fallback_dtype = dtype_of_default(value);
    if (value.kind && (!value_is_number(value) || (value_is_int(value) && !type_of_literal(value.integer, NULL))))
        fail_at(o->unit->cx, span, "the default of '%s' must be a number that is real", param->name);
    if (value.kind == VALUE_FLOAT) memcpy(&param->fallback, &value.real, sizeof value.real);
    if (value_is_int(value)) param->fallback = (uint64_t)value.integer;
}

static Fields outputs_of(const OpChecker *o, const Type *result, int param_count) {
    Context *cx = o->unit->cx;
    Span span = o->def->ast->span;
    bool is_single = is_real_or_complex_type(result);
    Fields outputs = result->kind == TYPE_TUPLE && !is_single ? result->fields : (Fields){0};
    bool fits = outputs.count > 1 && !has_trait(result, TRAIT_DATACLASS);
    EACH(output, outputs) fits &= is_real_or_complex_type(output.type);
    if (is_single) PUSH(&cx->arena, outputs, {NULL, result});
    if (!fits && !is_single)
        fail_at(cx, span, "%s returns a number or a tuple of several, not %s", o->what, result->name);

    if (o->op.instances.count && outputs.count != o->op.info.output_count)
        fail_at(cx, span, "every instance of '%s' must return as many numbers", o->def->ast->name);
    int most = NDT_MOST_OPERANDS - (o->op.reduction.element_count > 0); // the plan keeps one for the index
    if (param_count + outputs.count > most)
        fail_at(cx, span, "%s can have at most %d parameters and results", o->what, most);
    return outputs;
}

void add_op_instance(OpChecker *o, Function *function, Fields params, Value callee) {
    Arena *arena = o->unit->ev->arena;
    ndt_op_info *info = &o->op.info;
    Fields outputs = outputs_of(o, function->result, params.count);
    bool has_complex = false;
    EACH(param, params) {
        has_complex |= is_complex(param.type);
        int option = param_index - info->input_count;
        uint32_t bit = 1U << param.type->dtype;
        o->params[param_index].dtypes |= (uint16_t)bit;
        o->params[param_index].high_dtypes |= (uint16_t)(bit >> 16);
        PUSH(arena, o->rows, (uint8_t)(option < 0 ? param.type->dtype : o->options >> option & 1));
    }
    EACH(output, outputs) PUSH(arena, o->rows, (uint8_t)output.type->dtype);

    info->output_count = outputs.count;
    // The cost is that of the real instances, where there are any, so that complex ones do not change their plans.
    if (!has_complex || !o->op.instances.count)
        info->cost = (int32_t)fmin(fmax(info->cost, ir_cost(function->body)), 1e6);
    PUSH(arena, o->op.instances, function);
    PUSH(arena, o->callees, callee);
}

ndt_part plain_loop(const ndt_op_info *op, int instance, int kind) {
    ndt_part loop = {op->name, op->input_count + op->output_count, instance, kind};
    for (int k = 0; k < loop.operand_count; k++)
        loop.dtypes[k] = ndt_op_instance(op, instance)[k < op->input_count ? k : k + op->option_count];
    return loop;
}

// Whether the op has this loop. In a product, the factors take the place of the op's first input.
static bool is_loop_of(const OpChecker *o, ndt_part loop) {
    const Program *program = o->unit->program;
    int own = o->op.info.input_count + o->op.info.output_count;
    if (loop.instance >= o->callees.count) return false;
    if (ndt_loop_form(loop.kind) != NDT_MULTIPLIES)
        return ndt_op_has_loop(program->tuning, o->op.reduction, program->options.target, loop.kind) &&
               loop.operand_count == own;
    return !o->op.reduction.element_count && o->op.info.output_count == 1 && loop.operand_count > own;
}

static void add_loop(const OpChecker *o, ndt_part loop) {
    static const char *const files[] = {[NDT_MAPS] = "map",
                                        [NDT_REDUCES] = "reduce",
                                        [NDT_SCANS] = "scan",
                                        [NDT_SPREADS] = "spread",
                                        [NDT_MULTIPLIES] = "entries"};
    Unit *unit = o->unit;
    Evaluator *ev = unit->ev;
    Span span = o->def->ast->span;
    const Options *options = &unit->program->options;

    ndt_form form = ndt_loop_form(loop.kind);
    const char *kind = ndt_loop_kind_name(loop.kind);
    const char *loops = arena_format(ev->arena, "ndt.%s.%s.%s", form == NDT_MULTIPLIES ? "_products" : "_loops",
                                     ndt_device_word(options->target), options->is_prebuilt ? "steps" : files[form]);
    if (!is_loop_of(o, loop)) fail_at(ev->cx, span, "'%s' has changed since it was loaded", loop.name);

    Values sides[2] = {0}; // the types of the inputs, and of the outputs
    Text name = {ev->arena};
    text_format(&name, "%s_%d_%s", loop.name, loop.instance, kind);
    if (loop.kind >= NDT_FIRST_VARIANT) text_format(&name, "%d", loop.kind / NDT_FIRST_VARIANT);
    for (int k = 0; k < loop.operand_count; k++) {
        PUSH(ev->arena, sides[k >= loop.operand_count - o->op.info.output_count],
             value_type(&NUMBER_TYPES[loop.dtypes[k]]));
        text_format(&name, "_%s", ndt_dtypes[loop.dtypes[k]].name);
    }

    const Def *generic = eval_import(ev, span, loops, kind).def;
    Values type_args =
        o->loop_arguments(o, &loop, value_items(ev, VALUE_TUPLE, sides[0]), value_items(ev, VALUE_TUPLE, sides[1]));
    type_args.count = generic->ast->type_params.count;
    Signature signature = resolve_signature(unit, NULL, generic, type_args, NULL);
    signature.name = name.data;

    ndt_part *described = NEW(ev->arena, ndt_part);
    *described = loop;
    int op = unit->program->ops.count - 1; // add_op has just added it
    PUSH(ev->arena, unit->program->exports,
         {.name = name.data,
          .family = loop.name,
          .function = instantiate(unit, signature, span),
          .loop = described,
          .op = op});
}

void add_op(OpChecker *o, Wanted wanted) {
    Program *program = o->unit->program;
    ndt_op_info *info = &o->op.info;
    ndt_device target = program->options.target;
    for (const ndt_op_param *param = o->params; param < o->params + info->input_count; param++)
        if (param->fallback_dtype == NDT_F64 && !(ndt_param_dtypes(param) >> NDT_F16))
            fail_at(o->unit->cx, o->def->ast->span, "the default of '%s' is a float, and it takes only integers",
                    param->name);

    if (!program->tuning) program->tuning = read_tuning(o->unit->ev, o->def->ast->span);
    info->instance_count = o->op.instances.count;
    info->instances = o->rows.items;
    PUSH(o->unit->ev->arena, program->ops, o->op);

    EACH(loop, wanted.parts)
        if (loop.operand_count && same_text(loop.name, info->name)) add_loop(o, loop);
    for (int instance = 0; wanted.kind == WANT_ALL && instance < info->instance_count; instance++)
        for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++)
            if (ndt_op_has_loop(program->tuning, o->op.reduction, target, kind))
                add_loop(o, plain_loop(info, instance, kind));
    EACH(instance, wanted.kind == WANT_FAULTS ? o->op.instances : (Functions){0}) {
        if (target == NDT_CUDA) instance->sides |= SIDE_DEVICE;
        PUSH(o->unit->ev->arena, program->functions, instance);
    }
}
