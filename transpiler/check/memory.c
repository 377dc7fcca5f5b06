// Checks the functions that reach memory and bits as the hardware has them: vector loads and stores, prefetches and bit
// casts. Through a pointer, a load is one access. An array may have gaps, so it goes through eval/prelude/memory.py:
//
//     load[V](p, i)    to    a read of ref(p[i]) as a pointer to V
//     load[V](a, i)    to    _load[V](ref(a[i]), a.strides[0])
#include "check/checker.h"

Operand call_bitcast(Checker *c, Span span, const Type *type, Operands args) {
    if (!type) fail_at(c->cx, span, "bitcast needs the type to give, as in bitcast[u32](x)");
    require_count(c, span, "bitcast", args, 1);
    Expr *value = materialize(c, args.items[0]);
    const Type *from = value->type;
    bool points = from->kind == TYPE_POINTER || type->kind == TYPE_POINTER;
    EACH(side, EXPRS(c->cx, value, ir_zero(c->cx, type))) {
        bool fits =
            points ? side->type->kind == TYPE_POINTER || is_integer(side->type) : is_number(lane_type(side->type));
        if (!fits || side->type == T_BOOL)
            fail_with_help(c->cx, span,
                           "it turns numbers and vectors into each other, and pointers into pointers or integers",
                           "bitcast cannot turn %s into %s", from->name, type->name);
    }
    if (type_size(from) != type_size(type))
        fail_with_help(c->cx, span, is_constant(args.items[0]) ? "give the constant a type, as in f32(1.5)" : NULL,
                       "bitcast needs types of one size, but %s has %d bytes and %s has %d", from->name,
                       (int)type_size(from), type->name, (int)type_size(type));

    bool is_cast = points || from == type || (is_integer(from) && is_integer(type));
    return expr_operand(
        is_cast ? ir_cast(c->cx, type, value) : ir_apply(c->cx, MEANS_BITCAST, type, EXPRS(c->cx, value)), span);
}

typedef struct {
    Expr *first;  // a pointer to the first element
    Expr *stride; // NULL where the elements are sure to be side by side
} Run;

static Expr *advance(Context *cx, Expr *pointer, Expr *offset) {
    return ir_is_int(offset, 0) ? pointer : ir_address(cx, ir_at(cx, pointer, offset));
}

// Finds the run of `count` elements that starts at `indices`, and checks its bounds. With a count of 0, as for a
// prefetch, the indices may be anything.
static Run find_run(Checker *c, Span span, Operand memory, Operands indices, int64_t count) {
    Context *cx = c->cx;
    const Type *type = memory.kind == OPERAND_EXPR ? memory.expr->type : T_VOID;
    bool is_array = type->kind == TYPE_ARRAY, checks = count && c->checks;
    if (type->kind < TYPE_POINTER || type->kind > TYPE_BUFFER || type->element == T_VOID)
        fail_at(cx, memory.span, "expected an array or a pointer, not %s", operand_description(memory));
    int rank = is_array ? (int)type->length : 1;
    if (is_array ? indices.count != rank : indices.count > 1)
        fail_at(cx, span, "%s takes %d %s here, not %d", type->name, rank, rank > 1 ? "indices" : "index",
                indices.count);

    Expr *base = is_array ? share(c, memory).expr : materialize(c, memory), *offset = ir_i64(cx, 0), *last = offset;
    Expr *length = NULL; // of the last axis, if it is known
    if (is_array)
        length = ir_shape(cx, base, indices.count - 1);
    else if (type->length)
        length = ir_i64(cx, type->length);
    EACH(index, indices) {
        bool wraps = count && (is_array || (length && !c->is_library));
        if (wraps)
            last = find_position(c, span, index, is_array ? ir_shape(cx, base, index_index) : length);
        else
            last = convert_index(c, index, "an index");
        if (checks) last = as_number(c, share(c, expr_operand(last, span)), T_I64);
        if (!ir_is_int(last, 0))
            offset = ir_binary(cx, OP_ADD, offset,
                               is_array ? ir_binary(cx, OP_MUL, last, ir_stride(cx, base, index_index)) : last);
    }

    if (checks && length) {
        Expr *outside = ir_binary(cx, OP_GT, last, ir_binary(cx, OP_SUB, length, ir_i64(cx, count)));
        const char *message = arena_format(
            c->arena, "IndexError: %d elements from index %%lld are out of bounds for a length of %%lld", (int)count);
        if (!ir_is_int(outside, 0))
            ir_fail(cx, &ir_if(cx, c->out, span, outside)->body, span, message, EXPRS(cx, last, length))
                ->site->elements = (int)count;
    }

    if (!is_array) return (Run){.first = advance(cx, base, offset)};
    return (Run){.first = advance(cx, ir_data(cx, base), offset), .stride = ir_stride(cx, base, indices.count - 1)};
}

// Emits a test of the alignment that a GPU needs for a vector, which through a pointer only the user can ensure.
static void check_alignment(Checker *c, Span span, Expr *pointer, const Type *vector) {
    Context *cx = c->cx;
    if (!c->checks || c->unit->program->options.target != NDT_CUDA) return;
    int bytes = type_size(vector) < WIDEST_GPU_ACCESS ? (int)type_size(vector) : WIDEST_GPU_ACCESS;
    Expr *spare = ir_binary(cx, OP_BIT_AND, ir_cast(cx, T_U64, pointer), ir_int(cx, T_U64, bytes - 1));
    ir_fail(cx, &ir_if(cx, c->out, span, ir_cast(cx, T_BOOL, spare))->body, span,
            arena_format(c->arena, "ValueError: the address is not aligned to %d bytes", bytes), NO_EXPRS);
}

Operand call_access(Checker *c, Span span, const char *name, const Type *type, Operands args) {
    Context *cx = c->cx;
    bool stores = is_one_of(name, "store stream");
    if (args.count < 1 + stores)
        fail_at(cx, span, "%s() takes an array or a pointer, then its indices%s", name,
                stores ? ", then a vector" : "");
    Operands indices = {args.items + 1, args.count - 1 - stores, 0};
    if (same_text(name, "prefetch")) {
        Exprs address = EXPRS(cx, find_run(c, span, args.items[0], indices, 0).first);
        return sequence_call(c, ir_support_call(cx, "ndt_prefetch_any", T_VOID, 0, address), span);
    }

    if (stores) type = operand_type(c, LAST(args));
    if (!type || !is_vector(type))
        fail_at(cx, span,
                stores ? "%s() takes a vector last" : "%s needs a vector type, as in load[Vector[f32, 4]](a, i)", name);
    Run run = find_run(c, span, args.items[0], indices, type->length);
    if (run.first->type->element != type->element)
        fail_with_help(cx, span, "calling a vector type converts each lane",
                       "type mismatch: %s holds %s, but %s holds %s", operand_description(args.items[0]),
                       run.first->type->element->name, type->name, type->element->name);
    if (stores) refuse_const_target(c, span, args.items[0].expr, name);

    if (run.stride || same_text(name, "stream")) {
        Operand passed[] = {expr_operand(run.first, span), expr_operand(run.stride ? run.stride : ir_i64(cx, 1), span),
                            LAST(args)};
        return call_prelude_function(c, span, arena_format(c->arena, "_%s", name), type,
                                     (Operands){passed, 2 + stores, 3}, (Strings){0});
    }

    check_alignment(c, span, run.first, type);
    Expr *place = ir_at(cx, ir_cast(cx, type_pointer(cx, type), run.first), ir_i64(cx, 0));
    if (stores) store_to(c, span, place, LAST(args));
    return stores ? constant_operand(value_none(), span) : expr_operand(place, span);
}
