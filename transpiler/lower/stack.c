// Bounds how much of a thread's stack a function may take, which a C compiler cannot say of recursive code, and picks
// the local arrays that a small stack should not hold.
//
//     if stack_is_low(...): fail      becomes      if stack_is_low(1536 + the bytes of its variables): fail
//     float rows[100000];                          NDT_LARGE_ARRAY(float, rows, 100000, 64);
#include "lower/passes.h"

enum { UNSEEN_BYTES = 1536 }; // saved registers, temporaries and the frames of CUDA's library
enum { LARGE_FRAME = 8192 };

typedef struct {
    Context *cx;
    Map counted;
    int64_t bytes;
} Frames;

static int64_t bytes_of(const Type *type) {
    if (type->kind == TYPE_BUFFER) return type->length * bytes_of(type->element);
    return type->kind == TYPE_ARRAY ? 8 + 16 * type->length : type_size(type);
}

static void add_frame(Frames *f, const Function *function);

static bool add_callee(Expr *expr, void *f) {
    if (expr->kind == EXPR_CALL) add_frame(f, expr->function);
    return true;
}

static void add_frame(Frames *f, const Function *function) {
    if (map_get_at(&f->counted, function)) return;
    map_set_at(&f->cx->arena, &f->counted, function, f);
    guard_stack(f->cx, function->span);
    EACH(entry, ir_mentioned_vars(f->cx, function->body).entries) {
        const Var *var = entry.key;
        if (!(var->storage.qualifiers & (QUALIFIER_SHARED | QUALIFIER_STATIC))) f->bytes += bytes_of(var->type);
    }
    ir_visit_exprs(function->body, add_callee, f);
}

Expr *stack_bound(Context *cx, const Function *function) {
    Frames frames = {cx, .bytes = UNSEEN_BYTES};
    add_frame(&frames, function);
    return ir_i64(cx, frames.bytes);
}

void size_stack_guard(Lowerer *l, Function *copy, const Function *function) {
    Expr *test = NULL;
    EACH(stmt, copy->body)
        if (stmt->kind == STMT_IF && ir_means(stmt->exprs.items[0], MEANS_STACK_TEST)) test = stmt->exprs.items[0];
    if (!test) return;
    Expr *bytes = stack_bound(l->cx, function);
    test->args = EXPRS(l->cx, bytes);
    // Inlining a function into itself would multiply its frame.
    if (bytes->integer > LARGE_FRAME && !is_cuda(l) && copy->inlining == INLINE_ALLOWED) copy->inlining = INLINE_NEVER;
}

// Gives the alignment of an array on the heap, or 0 if it has a qualifier that a pointer to it could not keep.
static int alignment_of(const Var *var) {
    enum { CACHE_LINE = 64 };
    Storage storage = var->storage;
    if (storage.qualifiers || storage.attributes.count) return 0;
    return storage.alignment > CACHE_LINE ? storage.alignment : CACHE_LINE;
}

// Keeps an array with a long list of initial values off the heap, where each would become a statement.
static bool spare_table(Stmt *stmt, void *unused) {
    enum { LONGEST_LIST = 256 };
    (void)unused;
    const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    if (place && place->kind == EXPR_VAR && LAST(stmt->exprs)->args.count > LONGEST_LIST)
        place->var->heap_alignment = 0;
    return true;
}

void find_large_arrays(Context *cx, Function *function) {
    int64_t on_stack = 0;
    EACH(entry, ir_mentioned_vars(cx, function->body).entries) {
        Var *var = entry.value;
        if (var->type->kind != TYPE_BUFFER) continue;
        if (on_stack + bytes_of(var->type) <= 2 * LARGE_FRAME)
            on_stack += bytes_of(var->type);
        else if (bytes_of(var->type) >= LARGE_FRAME / 4)
            var->heap_alignment = alignment_of(var);
    }
    ir_visit_stmts(function->body, spare_table, NULL);
}
