// Applies the calling convention: how lowered functions call each other and fail.
//
//     def half(n: int) -> int:                static bool half(ndt_fault *fault, int64_t n, int64_t *result) {
//         if n % 2: raise ValueError    to        if ((n & 1) != 0) return ndt_fail(fault, 1, 0, 0);
//         return n // 2                           *result = n >> 1;
//                                                 return false;
//                                             }
//
// A function that can fail takes a fault record, returns whether it failed, and gives its result through a pointer.
// One that cannot is a plain C function. Host code that launches kernels also takes its caller's stream, and code that
// makes arrays takes its caller's heap.
#include "lower/passes.h"

// nvcc may move a load through a restricted pointer above the wait of a kernel that is launched early.
static const Var *restricted_param(const Function *kernel) {
    EACH(param, kernel->params)
        if (param->storage.qualifiers & QUALIFIER_RESTRICT) return param;
    return NULL;
}

Function *lowered_signature(Context *cx, const Function *function, unsigned effects) {
    Function *lowered = NEW(&cx->arena, Function);
    *lowered = *function;
    lowered->effects = effects;
    lowered->sides = 0;
    // A kernel that can fail is launched early. Overlapping the end of the kernel before it wins back about the time
    // that its checks and its record of failures cost.
    lowered->is_early |=
        function->is_global && function->is_outlined && effects & EFFECT_FAILS && !restricted_param(function);

    lowered->params = (Vars){0};
    if (effects & EFFECT_FAILS) PUSH(&cx->arena, lowered->params, ir_new_var(cx, "fault", fault_type(cx)));
    if (takes_stream(lowered)) PUSH(&cx->arena, lowered->params, ir_new_var(cx, "stream", T_STREAM));
    if (takes_heap(lowered)) PUSH(&cx->arena, lowered->params, ir_new_var(cx, "outer_heap", heap_type(cx)));
    EACH(param, function->params) PUSH(&cx->arena, lowered->params, param);
    if (!returns_status(lowered)) return lowered;
    if (function->result != T_VOID)
        PUSH(&cx->arena, lowered->params, ir_new_var(cx, "result", type_pointer(cx, function->result)));
    lowered->result = T_BOOL;
    return lowered;
}

typedef struct {
    Lowerer *l;
    Context *cx;
    Function *function;
    Place place;
    Expr *fault, *stream, *heap;
    bool in_loop, in_threads;
} Caller;

Exprs call_arguments(Context *cx, const Function *callee, Hidden hidden, Exprs given) {
    Exprs args = {0};
    if (callee->effects & EFFECT_FAILS) PUSH(&cx->arena, args, hidden.fault);
    if (takes_stream(callee)) PUSH(&cx->arena, args, hidden.stream);
    if (takes_heap(callee)) PUSH(&cx->arena, args, hidden.heap);
    EACH(arg, given) PUSH(&cx->arena, args, arg);
    return args;
}

static bool bind_call(Expr *expr, void *data) {
    const Caller *c = data;
    if (expr->kind == EXPR_STREAM) *expr = *c->stream;
    if (expr->kind == EXPR_CALL) {
        expr->function = lower_function(c->l, expr->function, c->place);
        expr->args = call_arguments(c->cx, expr->function, (Hidden){c->fault, c->stream, c->heap}, expr->args);
    }
    return true;
}

// Adds a return that reports a failure. `record` is the call that fills in the fault record, or NULL if a callee has.
static void leave_failed(const Caller *c, Block *out, Span span, Expr *record) {
    Context *cx = c->cx;
    if (c->function->is_global) {
        if (record) ir_add(cx, out, STMT_EVAL, span, EXPRS(cx, record));
        ir_add(cx, out, STMT_RETURN, span, NO_EXPRS);
    } else {
        ir_add(cx, out, STMT_RETURN, span, EXPRS(cx, record ? record : ir_int(cx, T_BOOL, true)));
    }
}

// Adds a return for when `failed` is true, in which case the fault record is filled in already.
static void leave_if_failed(const Caller *c, Block *out, Span span, Expr *failed) {
    leave_failed(c, &ir_if(c->cx, out, span, failed)->body, span, NULL);
}

static void lower_failure(const Caller *c, Block *out, const Stmt *stmt) {
    Context *cx = c->cx;
    Site *site = stmt->site;
    if (!site->number) {
        PUSH(&cx->arena, c->l->program->sites, site);
        site->number = c->l->program->sites.count;
    }

    Exprs args = EXPRS(cx, c->fault, ir_int(cx, T_I32, site->number));
    bool is_long = stmt->exprs.count > 2;
    for (int i = 0; i < (is_long ? MOST_FAULT_VALUES : 2); i++)
        PUSH(&cx->arena, args, i < stmt->exprs.count ? stmt->exprs.items[i] : ir_i64(cx, 0));
    leave_failed(c, out, stmt->span,
                 ir_support_call(cx, is_long ? "ndt_fail_with" : "ndt_fail", T_BOOL, EFFECT_WRITES, args));
}

static void lower_failing_call(const Caller *c, Block *out, const Stmt *stmt) {
    Context *cx = c->cx;
    Expr *call = LAST(stmt->exprs);
    if (call->type != T_VOID) {
        Expr *place =
            stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : ir_var(cx, ir_new_var(cx, "unused", call->type));
        PUSH(&cx->arena, call->args, ir_expr(cx, EXPR_ADDRESS, type_pointer(cx, call->type), EXPRS(cx, place)));
    }

    call->type = T_BOOL;
    if (c->in_loop && is_cuda(c->l) && !takes_stream(c->function)) call = hide_from_nvcc(cx, call);
    if (!c->in_threads) {
        leave_if_failed(c, out, stmt->span, call);
        return;
    }
    // No thread can leave its loop, so each skips the tiles that it has not begun.
    Expr *is_sound = ir_support_call(cx, "ndt_is_sound", T_BOOL, EFFECT_READS, EXPRS(cx, c->fault));
    ir_add(cx, &ir_if(cx, out, stmt->span, is_sound)->body, STMT_EVAL, stmt->span, EXPRS(cx, call));
}

static Block convert_block(const Caller *c, Block block);

static Expr *as_extents(Context *cx, Expr *size) {
    if (size->type == T_DIM3) return size;
    return ir_support_call(cx, "ndt_dim3", T_DIM3, 0, EXPRS(cx, size, ir_i64(cx, 1), ir_i64(cx, 1)));
}

static void lower_launch(const Caller *c, Block *out, Stmt *stmt) {
    Context *cx = c->cx;
    Expr **exprs = stmt->exprs.items, *stream = exprs[LAUNCH_STREAM];
    stream = stream->kind == EXPR_CONST ? c->stream : ir_cast(cx, c->stream->type, stream);
    if (!stmt->kernel->is_outlined) {
        exprs[LAUNCH_GRID] = ir_let(cx, out, stmt->span, "grid", exprs[LAUNCH_GRID]);
        out =
            &ir_if(cx, out, stmt->span, ir_support_call(cx, "ndt_has_blocks", T_BOOL, 0, EXPRS(cx, exprs[LAUNCH_GRID])))
                 ->body;
    }

    if (stmt->kernel->effects & EFFECT_RECURSES)
        ir_add(cx, out, STMT_EVAL, stmt->span,
               EXPRS(cx, ir_support_call(cx, "ndt_reserve_stack", T_VOID, EFFECT_HOST,
                                         EXPRS(cx, stack_bound(cx, stmt->kernel), stream))));
    stmt->kernel = lower_function(c->l, stmt->kernel, PLACE_INNER);

    c->l->program->device_can_fail |= (stmt->kernel->effects & EFFECT_FAILS) != 0;
    Expr *fault = ir_support_call(cx, "ndt_device_fault", fault_type(cx), 0, EXPRS(cx, c->stream));
    Exprs given = {exprs + LAUNCH_ARGUMENTS, stmt->exprs.count - LAUNCH_ARGUMENTS, 0};
    Exprs args = call_arguments(cx, stmt->kernel, (Hidden){fault, c->stream}, given);
    Expr *launch = ir_expr(cx, EXPR_LAUNCH, T_I32,
                           EXPRS(cx, as_extents(cx, exprs[LAUNCH_GRID]), as_extents(cx, exprs[LAUNCH_BLOCK]),
                                 exprs[LAUNCH_SHARED], stream));
    launch->span = stmt->span;
    launch->function = stmt->kernel;
    EACH(arg, args) PUSH(&cx->arena, launch->args, arg);

    // The call's own arguments have been bound already, so only the test of its status is converted.
    Block check = {0};
    check_cuda_status(cx, &check, stmt->span, "the launch failed", launch);
    PUSH(&cx->arena, *out, check.items[0]);
    check = ir_block_of(&LAST(check));
    ir_extend(cx, out, convert_block(c, check));
}

static void lower_wait(const Caller *c, Block *out, Span span) {
    Expr *failed =
        ir_support_call(c->cx, "ndt_wait", T_BOOL, EFFECT_HOST | EFFECT_FAILS, EXPRS(c->cx, c->fault, c->stream));
    leave_if_failed(c, out, span, failed);
}

static Block convert_block(const Caller *c, Block block) {
    Context *cx = c->cx;
    Block out = {0};
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) ir_visit_expr(expr, bind_call, (void *)c);
        if (stmt->kind == STMT_FAIL) {
            lower_failure(c, &out, stmt);
        } else if (stmt->kind == STMT_LAUNCH) {
            lower_launch(c, &out, stmt);
        } else if (stmt->kind == STMT_WAIT) {
            lower_wait(c, &out, stmt->span);
        } else if (ir_called(stmt) && ir_called(stmt)->function->effects & EFFECT_FAILS) {
            lower_failing_call(c, &out, stmt);
        } else if (stmt->kind == STMT_RETURN && returns_status(c->function)) {
            if (stmt->exprs.count)
                ir_assign(cx, &out, stmt->span, ir_at(cx, ir_var(cx, LAST(c->function->params)), ir_i64(cx, 0)),
                          stmt->exprs.items[0]);
            ir_add(cx, &out, STMT_RETURN, stmt->span, EXPRS(cx, ir_int(cx, T_BOOL, false)));
        } else {
            bool shares = stmt->kind == STMT_FOR && uses_threads(stmt->loop.schedule);
            Caller inside = *c;
            inside.in_loop |= stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE;
            inside.in_threads |= shares;
            stmt->body = convert_block(&inside, stmt->body);
            stmt->orelse = convert_block(c, stmt->orelse);
            PUSH(&cx->arena, out, stmt);
            if (!shares) continue;

            // No thread may jump out of the loop, so a failure is looked for once all have finished.
            ir_extend(cx, &out, stmt->orelse);
            stmt->orelse = (Block){0};
            if (ir_block_effects(stmt->body) & EFFECT_FAILS) {
                Expr *site = ir_opaque_field(cx, T_I32, c->fault, "site", WHOLE_LIST);
                leave_if_failed(c, &out, stmt->span, ir_cast(cx, T_BOOL, site));
            }
        }
    }
    return out;
}

void fence_streams(Lowerer *l, Block *out, const Function *function) {
    if (function->effects & EFFECT_STREAMS && !is_cuda(l))
        ir_add(l->cx, out, STMT_EVAL, function->span,
               EXPRS(l->cx, ir_support_call(l->cx, "ndt_stream_fence", T_VOID, EFFECT_WRITES, NO_EXPRS)));
}

static void await_earlier(Context *cx, Block *out, const Function *kernel) {
    const Var *param = restricted_param(kernel);
    if (param) fail_at(cx, kernel->span, "with early_launch, '%s' cannot be __restrict__", param->name);
    ir_add(cx, out, STMT_EVAL, kernel->span,
           EXPRS(cx, ir_support_call(cx, "ndt_await_earlier", T_VOID, EFFECT_WRITES | EFFECT_DEVICE, NO_EXPRS)));
}

void apply_convention(Lowerer *l, const Function *prepared, Function *lowered, Place place, Expr *heap) {
    Context *cx = l->cx;
    bool fails = lowered->effects & EFFECT_FAILS;
    Caller c = {.l = l, .cx = cx, .function = lowered, .place = place, .heap = heap};
    if (fails) c.fault = ir_var(cx, lowered->params.items[0]);
    c.stream = takes_stream(lowered) ? ir_var(cx, lowered->params.items[fails]) : ir_zero(cx, T_STREAM);

    Block body = {0};
    if (lowered->is_early) await_earlier(cx, &body, lowered);
    if (fails && lowered->is_global)
        leave_if_failed(&c, &body, lowered->span, ir_support_call(cx, "ndt_has_failed", T_BOOL, 0, EXPRS(cx, c.fault)));
    ir_extend(cx, &body, convert_block(&c, prepared->body));
    if (lowered->is_outlined) fence_streams(l, &body, lowered);
    if (lowered->result != T_VOID && ir_falls_through(body))
        ir_add(cx, &body, STMT_RETURN, lowered->span, EXPRS(cx, ir_zero(cx, lowered->result)));
    lowered->body = ir_copy_block(cx, body, NULL); // later passes mark nodes, so none may be shared
}
