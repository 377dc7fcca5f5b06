// Lets a Python caller see the changes that a kernel makes to a dataclass argument, which C passes by value.
//
//     @kernel                                 gets a second export,       def step__arguments(rng, n):
//     def step(rng: Rng, n: int) -> float     which the binding calls         return step(rng, n), rng
//
// The binding copies the changed fields to the caller's object. A tuple has none to change, and takes the first export.
#include "transform/objects.h"

static int count_numbers(const Type *type) {
    int count = type != T_VOID && type->kind != TYPE_TUPLE;
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields) count += count_numbers(field.type);
    return count;
}

// Builds the wrapper that calls the export and also returns its changed arguments. Returns NULL if the results would be
// too many.
static Function *returning_arguments(Context *cx, const Export *export) {
    Span span = export->function->span;
    Function *wrapper = ir_private_copy(cx, export->function);
    wrapper->name = arena_format(&cx->arena, "%s" NDT_ARGUMENTS_SUFFIX, wrapper->name);
    wrapper->body = (Block){0};
    wrapper->calls_itself = false;

    Exprs args = {0}, results = {0};
    Fields fields = {0};
    EACH(param, wrapper->params) PUSH(&cx->arena, args, ir_var(cx, param));
    Expr *call = ir_call(cx, export->function, args);
    if (call->type == T_VOID)
        ir_add(cx, &wrapper->body, STMT_EVAL, span, EXPRS(cx, call));
    else
        PUSH(&cx->arena, results, ir_let(cx, &wrapper->body, span, "result", call));

    EACH(param, wrapper->params)
        if (export->changed >> param_index & 1) PUSH(&cx->arena, results, ir_var(cx, param));
    EACH(result, results) PUSH(&cx->arena, fields, {NULL, result->type});
    wrapper->result = type_tuple(cx, fields);
    ir_add(cx, &wrapper->body, STMT_RETURN, span, EXPRS(cx, ir_expr(cx, EXPR_MAKE, wrapper->result, results)));
    return wrapper->params.count + count_numbers(wrapper->result) <= MOST_PARAMS ? wrapper : NULL;
}

static void note_changes(SharingCache *cache, Export *export) {
    CallEffects effects = effects_of_call(cache, export->function);
    export->changed = effects.changed_params;
    EACH(param, export->function->params) {
        if (!(export->changed >> param_index & 1)) continue;
        Classes inner = classes_in(cache, param->type) & ~class_of(cache, param->type);
        export->inner_changed |= (ParamSet)((inner & effects.changed) != 0) << param_index;
        export->inner_replaced |= (ParamSet)((inner & effects.replaced) != 0) << param_index;
    }
}

void export_changed_arguments(Context *cx, Program *program) {
    SharingCache cache = {cx};
    __typeof__(program->exports) exports = {0};
    EACH(export, program->exports) {
        if (!ir_is_library(export.function)) note_changes(&cache, &export);
        PUSH(&cx->arena, exports, export);
        Function *wrapper = export.changed ? returning_arguments(cx, &export) : NULL;
        const char *name = arena_format(&cx->arena, "%s" NDT_ARGUMENTS_SUFFIX, export.name);
        if (!wrapper) continue;
        Export companion = {
            .name = name, .family = name, .function = wrapper, .defaults = export.defaults, .is_companion = true};
        PUSH(&cx->arena, exports, companion);
    }
    program->exports = exports;
}
