// Takes the arrays that a function makes from its call's heap. runtime/base/heap.h says how that reuses its blocks.
//
//     for step in range(steps):               heap = ndt_enter_heap(caller_heap)
//         t = allocate(n)                     for step in range(steps):
//         fill(t, x)                 to           data = ndt_take(&heap, ndt_times(8, n), x.data)
//         x = t                                   if data is NULL: raise MemoryError
//                                                 t = {data, {n}, {1}}
//                                                 ...
//
// This takes two steps. The first adds the live addresses to each allocation's arguments, and puts an allocation of
// nothing before each call that allocates. The second calls the heap. On CUDA the function is divided between the
// host and the device in between, which fetches any length or address that only the device has.
#include "lower/holders.h"

enum { CUDA_OUT_OF_MEMORY = 2 };

typedef struct {
    Context *cx;
    Holders holders;
    Exprs behind_params;
} Lister;

// A tile of a prange has a heap of its own.
static bool shares_heap_with_callee(const Stmt *stmt) {
    return calls_allocator(stmt) && !ir_called(stmt)->function->is_outlined;
}

static void list_at(Stmt *stmt, Block *out, void *data) {
    const Lister *lister = data;
    Context *cx = lister->cx;
    const Expr *allocation = allocation_of(stmt);
    if (!allocation && !shares_heap_with_callee(stmt)) {
        PUSH(&cx->arena, *out, stmt);
        return;
    }
    Exprs args = {0};
    EACH(length, allocation ? allocation->args : NO_EXPRS) PUSH(&cx->arena, args, length);
    EACH(address, live_addresses(&lister->holders, stmt)) PUSH(&cx->arena, args, address);
    EACH(address, lister->behind_params) PUSH(&cx->arena, args, address);
    Expr *listed = ir_copy_expr(cx, ir_apply(cx, MEANS_ALLOCATE, allocation ? allocation->type : T_VOID, args), NULL);
    if (allocation && stmt->kind == STMT_ASSIGN) {
        // The host makes the array, though the variable may live on the device.
        LAST(stmt->exprs) = ir_let(cx, out, stmt->span, "made", listed);
    } else {
        ir_add(cx, out, STMT_EVAL, stmt->span, EXPRS(cx, listed));
        if (allocation) return;
    }
    PUSH(&cx->arena, *out, stmt);
}

bool list_live_arrays(Context *cx, Function *function) {
    if (!(ir_block_effects(function->body) & EFFECT_ALLOCATES)) return true;
    if (hides_addresses(cx, function->body)) return false;
    Block body = {0};
    function->body = ir_copy_block(cx, function->body, NULL); // liveness is by statement, so none may be shared
    Lister lister = {cx, find_holders(cx, function->body, NULL), addresses_behind_params(cx, &body, function)};
    ir_extend(cx, &body, ir_rewrite(cx, function->body, list_at, &lister));
    function->body = body;
    return true;
}

typedef struct {
    Lowerer *l;
    Context *cx;
    const Function *function;
    Expr *heap;
    bool is_listed, is_used;
} Taker;

static Expr *size_in_bytes(Context *cx, const Type *element, Exprs lengths) {
    Expr *bytes = ir_i64(cx, type_size(element));
    for (int axis = lengths.count - 1; axis >= 0; axis--) {
        Expr *length = lengths.items[axis];
        bool is_small = bytes->kind == EXPR_CONST && length->kind == EXPR_CONST && length->integer >= 0 &&
                        length->integer <= INT32_MAX && bytes->integer * length->integer <= INT32_MAX;
        bytes = is_small ? ir_binary(cx, OP_MUL, bytes, length)
                         : ir_support_call(cx, "ndt_times", T_I64, 0, EXPRS(cx, bytes, length));
    }
    return bytes;
}

static void fail_for_memory(const Taker *t, Block *out, Span span, const Type *element, Exprs lengths) {
    Context *cx = t->cx;
    if (!span.source) span = t->function->span;
    if (is_cuda(t->l)) {
        Expr *status = ir_opaque_field(cx, T_I32, t->heap, "status", WHOLE_LIST);
        Stmt *other = ir_if(cx, out, span, ir_binary(cx, OP_NE, status, ir_int(cx, T_I32, CUDA_OUT_OF_MEMORY)));
        ir_fail(cx, &other->body, span, "cannot allocate device memory", EXPRS(cx, ir_cast(cx, T_I64, status)))
            ->site->from_cuda = true;
    }
    Exprs shown = ir_exprs(cx, lengths.count > MOST_FAULT_VALUES ? MOST_FAULT_VALUES : lengths.count, lengths.items);
    Text message = {&cx->arena};
    text_format(&message, "MemoryError: cannot allocate an array of %s with shape (", element->name);
    for (int axis = 0; axis < shown.count; axis++) text_add(&message, axis ? ", %lld" : "%lld");
    if (shown.count < lengths.count) text_add(&message, ", ...");
    text_add(&message, lengths.count == 1 ? ",)" : ")");
    ir_fail(cx, out, span, message.data, shown);
}

// Calls the heap with `first`, and then the addresses that follow the allocation's lengths.
static Expr *call_with_addresses(Context *cx, const char *name, const Type *type, Exprs first, const Expr *allocation) {
    int rank = allocation->type == T_VOID ? 0 : (int)allocation->type->length;
    for (int i = rank; i < allocation->args.count; i++) PUSH(&cx->arena, first, ARG(allocation, i));
    if (allocation->args.count == rank) PUSH(&cx->arena, first, ir_zero(cx, type_pointer(cx, T_VOID)));
    return ir_support_call(cx, name, type, EFFECT_WRITES, first);
}

static Expr *enter_heap(Context *cx, const char *name, Expr *outer) {
    return ir_support_call(cx, name, heap_type(cx)->element, EFFECT_WRITES, EXPRS(cx, outer));
}

static void take_at(Stmt *stmt, Block *out, void *data) {
    Taker *t = data;
    Context *cx = t->cx;
    const Expr *allocation = allocation_of(stmt);
    Span span = stmt->span;
    if (!allocation) {
        t->is_used |= shares_heap_with_callee(stmt);
        PUSH(&cx->arena, *out, stmt);
        return;
    }
    t->is_used = true;
    Expr *heap = ir_address(cx, t->heap);
    if (allocation->type == T_VOID) {
        ir_add(cx, out, STMT_EVAL, span,
               EXPRS(cx, call_with_addresses(cx, "ndt_sweep", T_VOID, EXPRS(cx, heap), allocation)));
        return;
    }

    // Where the live addresses are not known, the function starts afresh, so that it keeps all its earlier blocks.
    if (!t->is_listed) ir_assign(cx, out, span, t->heap, enter_heap(cx, "ndt_enter_heap", heap));
    const Type *element = allocation->type->element, *address = type_pointer(cx, T_VOID);
    Exprs lengths = settled_lengths(cx, out, stmt), first = EXPRS(cx, heap, size_in_bytes(cx, element, lengths));
    Expr *memory = ir_let(cx, out, span, "memory", call_with_addresses(cx, "ndt_take", address, first, allocation));
    Stmt *failed = ir_if(cx, out, span, ir_binary(cx, OP_EQ, memory, ir_zero(cx, address)));
    fail_for_memory(t, &failed->body, span, element, lengths);
    if (stmt->kind == STMT_ASSIGN)
        ir_assign(cx, out, span, stmt->exprs.items[0], dense_array(cx, allocation->type, memory, lengths));
}

Expr *take_from_heap(Lowerer *l, Function *function, const Function *lowered, bool is_listed) {
    Context *cx = l->cx;
    if (!takes_heap(lowered)) return NULL;
    Expr *callers = ir_var(cx, lowered->params.items[1 + takes_stream(lowered)]);
    Taker t = {l, cx, function, ir_var(cx, ir_new_var(cx, "heap", heap_type(cx)->element)), is_listed};
    Block taking = ir_rewrite(cx, function->body, take_at, &t), body = {0};
    if (!t.is_used) return callers;
    ir_assign(cx, &body, function->span, t.heap,
              enter_heap(cx, function->is_outlined ? "ndt_enter_thread_heap" : "ndt_enter_heap", callers));
    ir_extend(cx, &body, taking);
    function->body = body;
    return ir_address(cx, t.heap);
}
