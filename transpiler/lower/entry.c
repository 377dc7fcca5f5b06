// Makes an export's entry: the function that C calls, which returns a status and gives each result through a pointer.
//
//     def half(n: int) -> int      has      static int32_t half_entry(int64_t n, int64_t *result) {
//                                               ndt_fault fault = {0};
//                                               int64_t value = 0;
//                                               if (half_body(&fault, n, &value)) return ndt_report(&fault);
//                                               *result = value;
//                                               return 0;
//                                           }
//
// A tuple or a struct gives one result for each number or array in it. On CUDA the last parameter is the stream. If the
// function makes arrays, the entry opens their heap, and closes it on every path.
#include "lower/passes.h"

static const Type *result_struct(Lowerer *l, const Type *array) {
    Context *cx = l->cx;
    Type *type = map_get_at(&l->results, array);
    if (type) return type;
    Fields fields = {0};
    PUSH(&cx->arena, fields, {"array", array});
    PUSH(&cx->arena, fields, {"owner", type_pointer(cx, type_opaque(cx, "ndt_owner"))});
    type = type_record(cx, arena_format(&cx->arena, "result%d_%s", (int)array->length, array->element->name), fields);
    map_set_at(&cx->arena, &l->results, array, type);
    return type;
}

// `heap` is NULL if the function makes no array.
static void give_array(Lowerer *l, Function *entry, Expr *heap, Expr *value, const char *name) {
    Context *cx = l->cx;
    PUSH(&cx->arena, entry->params, ir_new_var(cx, name, type_pointer(cx, result_struct(l, value->type))));
    Expr *result = ir_var(cx, LAST(entry->params)), *owner = ir_member(cx, result, 1);
    ir_assign(cx, &entry->body, entry->span, ir_member(cx, result, 0), value);
    if (!heap) {
        ir_assign(cx, &entry->body, entry->span, owner, ir_zero(cx, owner->type));
        return;
    }
    Exprs args = EXPRS(cx, heap, ir_data(cx, value), ir_address(cx, owner));
    ir_add(cx, &entry->body, STMT_EVAL, entry->span,
           EXPRS(cx, ir_support_call(cx, "ndt_keep", T_VOID, EFFECT_WRITES, args)));
}

// Whether the host reads such a result, and so must wait for the GPU. An array stays there.
static bool is_read_by_host(const Type *type) {
    if (type->kind != TYPE_TUPLE) return type != T_VOID && type->kind != TYPE_ARRAY;
    EACH(field, type->fields)
        if (is_read_by_host(field.type)) return true;
    return false;
}

static void return_status(Context *cx, Block *out, Span span, Expr *heap, Expr *status) {
    if (heap) status = ir_support_call(cx, "ndt_close_heap", T_I32, EFFECT_WRITES, EXPRS(cx, heap, status));
    ir_add(cx, out, STMT_RETURN, span, EXPRS(cx, status));
}

static void give_results(Lowerer *l, Function *entry, Expr *heap, Expr *value, const char *name) {
    Context *cx = l->cx;
    if (value->type->kind == TYPE_ARRAY) {
        give_array(l, entry, heap, value, name);
        return;
    }
    if (value->type->kind == TYPE_TUPLE && !is_complex(value->type)) {
        EACH(field, value->type->fields)
            give_results(l, entry, heap, ir_member(cx, value, field_index),
                         value->type->record ? arena_format(&cx->arena, "%s_%s", name, field.name)
                                             : arena_format(&cx->arena, "%s_%d", name, field_index));
        return;
    }
    PUSH(&cx->arena, entry->params, ir_new_var(cx, name, type_pointer(cx, value->type)));
    ir_assign(cx, &entry->body, entry->span, ir_at(cx, ir_var(cx, LAST(entry->params)), ir_i64(cx, 0)), value);
}

Function *make_entry(Lowerer *l, const Export *export, Function *lowered, bool is_suspect) {
    Context *cx = l->cx;
    Span span = lowered->span;
    const Type *result_type = export->function->result;
    Function *entry = NEW(&cx->arena, Function);
    *entry = (Function){.name = export->name, .span = span, .result = T_I32};
    Exprs given = {0};
    EACH(param, export->function->params) {
        PUSH(&cx->arena, entry->params, ir_new_var(cx, param->name, param->type));
        PUSH(&cx->arena, given, ir_var(cx, LAST(entry->params)));
    }

    Var *given_stream = ir_new_var(cx, "stream", type_pointer(cx, T_VOID));
    Expr *fault = NULL, *stream = ir_cast(cx, T_STREAM, ir_var(cx, given_stream));
    bool is_read = is_read_by_host(result_type), waits = takes_stream(lowered) && (is_read || is_suspect);
    if (returns_status(lowered) || waits)
        fault = ir_address(cx, ir_let(cx, &entry->body, span, "fault", ir_zero(cx, fault_type(cx)->element)));

    Expr *heap = NULL;
    if (takes_heap(lowered)) {
        Expr *opened = ir_support_call(cx, "ndt_open_heap", heap_type(cx)->element, EFFECT_WRITES,
                                       is_cuda(l) ? EXPRS(cx, stream) : NO_EXPRS);
        heap = ir_address(cx, ir_let(cx, &entry->body, span, "heap", opened));
    }

    Expr *call = ir_call(cx, lowered, call_arguments(cx, lowered, (Hidden){fault, stream, heap}, given));
    Expr *failed = NULL, *result = NULL;
    if (result_type != T_VOID)
        result = ir_let(cx, &entry->body, span, "value", returns_status(lowered) ? ir_zero(cx, result_type) : call);
    if (returns_status(lowered)) {
        if (result) PUSH(&cx->arena, call->args, ir_address(cx, result));
        failed = call;
    } else if (!result) {
        ir_add(cx, &entry->body, STMT_EVAL, span, EXPRS(cx, call));
    }

    if (waits) {
        Expr *wait = ir_support_call(cx, is_read ? "ndt_wait" : "ndt_wait_unless_captured", T_BOOL, EFFECT_HOST,
                                     EXPRS(cx, fault, stream));
        failed = failed ? ir_binary(cx, OP_OR, failed, wait) : wait;
    }
    if (failed) {
        Exprs args = is_cuda(l) ? EXPRS(cx, fault, stream) : EXPRS(cx, fault);
        return_status(cx, &ir_if(cx, &entry->body, span, failed)->body, span, heap,
                      ir_support_call(cx, "ndt_report", T_I32, EFFECT_WRITES, args));
    }

    fence_streams(l, &entry->body, lowered);
    if (result) give_results(l, entry, heap, result, "result");
    if (is_cuda(l)) PUSH(&cx->arena, entry->params, given_stream);
    return_status(cx, &entry->body, span, heap, ir_zero(cx, T_I32));
    place_declarations(cx, entry);
    return entry;
}

// Puts an `if` on a test of the entry's parameters at its start, and gives the block that it runs.
static Block *open_with_test(Context *cx, Function *entry, Function *test, bool outcome) {
    Exprs given = {0};
    Block body = {0};
    for (int i = 0; i < test->params.count; i++) PUSH(&cx->arena, given, ir_var(cx, entry->params.items[i]));
    Expr *call = ir_call(cx, test, given);
    Stmt *choice = ir_if(cx, &body, entry->span, outcome ? call : ir_unary(cx, OP_NOT, call));
    ir_extend(cx, &body, entry->body);
    entry->body = body;
    return &choice->body;
}

void divert_entry(Context *cx, Function *entry, Function *test, const Function *other) {
    Map renamed = {0};
    EACH(param, other->params) map_set_at(&cx->arena, &renamed, param, ir_var(cx, entry->params.items[param_index]));
    *open_with_test(cx, entry, test, false) = ir_copy_block(cx, other->body, &renamed);
}

void fail_entry_if(Context *cx, Function *entry, Function *test) {
    ir_add(cx, open_with_test(cx, entry, test, true), STMT_RETURN, entry->span, EXPRS(cx, ir_int(cx, T_I32, 1)));
}
