// Turns a function with pranges into host code that queues CUDA kernels.
//
//     scale = 1 / x[0]                     launch f_serial(state, x)                sets state->scale
//     for i in prange(n):      becomes     grid = ndt_plan_threads(...)
//         y[i] = scale * x[i]              launch f_grid(grid, state, y, x)
//
// Each prange is a launch. Code around them that touches memory runs in order in kernels of one thread. A scalar that
// depends on device data lives in a block of device memory, the state, so that nothing waits until the host needs the
// value itself: for a result, or to steer a loop of launches.
#include "lower/cuda/offloader.h"

enum { JUMP_NONE, JUMP_RETURN, JUMP_BREAK, JUMP_CONTINUE };

void add_to_set(Offloader *o, Map *set, const Var *var) {
    map_set_at(&o->cx->arena, set, var, (void *)var);
}

void check_cuda_status(Context *cx, Block *out, Span span, const char *what, Expr *status) {
    status = ir_let(cx, out, span, "status", status);
    Stmt *check = ir_if(cx, out, span, ir_binary(cx, OP_NE, status, ir_zero(cx, T_I32)));
    ir_fail(cx, &check->body, span, what, EXPRS(cx, ir_cast(cx, T_I64, status)))->site->from_cuda = true;
}

Expr *new_state_field(Offloader *o, const char *name, const Type *type) {
    name = arena_format(&o->cx->arena, "%s_%d", name, o->state_type->fields.count);
    PUSH(&o->cx->arena, o->state_type->fields, {name, type});
    return ir_member(o->cx, ir_var(o->cx, o->state), o->state_type->fields.count - 1);
}

Expr *state_field_of(Offloader *o, const Var *var) {
    if (!map_get_at(&o->fields, var))
        map_set_at(&o->cx->arena, &o->fields, var, new_state_field(o, var->name, var->type));
    return ir_copy_expr(o->cx, map_get_at(&o->fields, var), NULL);
}

bool in_state(const Offloader *o, const Var *var) {
    return map_get_at(&o->on_device, var) && !map_get_at(&o->on_host, var);
}

void launch_kernel(Offloader *o, Block *out, Span span, const char *suffix, Vars first, Block body, Expr *blocks,
                   Expr *threads) {
    Context *cx = o->cx;
    Function *kernel = outline(o->l, o->function, suffix, first, body);
    kernel->is_global = true;
    PUSH(&cx->arena, o->kernels, kernel);
    Exprs exprs = EXPRS(cx, blocks, threads, ir_i64(cx, 0), ir_stream(cx));
    EACH(arg, outline_arguments(cx, kernel, NO_EXPRS)) PUSH(&cx->arena, exprs, arg);
    ir_add(cx, out, STMT_LAUNCH, span, exprs)->kernel = kernel;
}

static void store_whole_buffer(Stmt *stmt, Block *out, void *cx) {
    Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    if (place && place->type->kind == TYPE_BUFFER && place->kind != EXPR_VAR)
        store_buffer(cx, out, stmt->span, place, LAST(stmt->exprs));
    else if (!place || !ir_same(place, LAST(stmt->exprs)) || ir_has_check(place))
        ir_extend(cx, out, ir_block_of(&stmt));
}

void flush_pending(Offloader *o, Block *out) {
    Context *cx = o->cx;
    if (!o->pending.count) return;
    Span span = o->pending.items[0]->span;
    Map here = count_mentions(cx, o->pending), assigned = ir_assigned_vars(cx, o->pending), replacements = {0};
    Block body = {0};
    EACH(entry, here.entries) {
        Var *var = (Var *)entry.key;
        bool has_value = map_get_at(&o->on_host, var), is_set = map_get_at(&assigned, var);
        if (!is_set && !in_state(o, var)) continue;
        // What no other code mentions stays in the kernel's registers.
        bool stays = is_set && !has_value && !map_get_at(&o->fields, var) && !ir_lives_in_memory(var) &&
                     count_of(&o->mentions, var) == count_of(&here, var);
        Expr *home = stays ? ir_var(cx, ir_rename(cx, &replacements, var)) : state_field_of(o, var);
        map_set_at(&cx->arena, &replacements, var, home);
        if (has_value) ir_assign(cx, &body, span, home, ir_var(cx, var));
        map_set_at(&cx->arena, &o->on_host, var, NULL);
    }

    ir_extend(cx, &body, ir_rewrite(cx, ir_copy_block(cx, o->pending, &replacements), store_whole_buffer, cx));
    o->pending = (Block){0};
    o->in_pending = (Map){0};
    if (body.count) launch_kernel(o, out, span, "serial", (Vars){0}, body, ir_int(cx, T_I32, 1), ir_int(cx, T_I32, 1));
}

void queue_for_device(Offloader *o, Block block) {
    ir_extend(o->cx, &o->pending, block);
    EACH(entry, ir_mentioned_vars(o->cx, block).entries) add_to_set(o, &o->in_pending, entry.key);
    EACH(entry, ir_assigned_vars(o->cx, block).entries) add_to_set(o, &o->on_device, entry.key);
}

void queue_assignment(Offloader *o, Span span, Var *var, Expr *value) {
    Block block = {0};
    ir_assign(o->cx, &block, span, ir_var(o->cx, var), value);
    queue_for_device(o, block);
}

// Copies a variable from the state to the host, which waits for it.
static Expr *fetch(Offloader *o, Block *out, Span span, const Var *var) {
    Context *cx = o->cx;
    flush_pending(o, out);
    Expr *copy = ir_let(cx, out, span, var->name, ir_zero(cx, var->type));
    Exprs args = EXPRS(cx, ir_address(cx, copy), ir_address(cx, state_field_of(o, var)), ir_stream(cx));
    check_cuda_status(cx, out, span, "the device failed",
                      ir_support_call(cx, "ndt_fetch", T_I32, EFFECT_HOST | EFFECT_WRITES, args));
    ir_add(cx, out, STMT_WAIT, span, NO_EXPRS);
    return copy;
}

static Expr *host_value(Offloader *o, Block *out, Span span, Expr *expr) {
    if (!is_device_value(o->cx, &o->on_device, expr)) return expr;
    if (expr->kind == EXPR_VAR) return fetch(o, out, span, expr->var);
    Var *value = ir_new_var(o->cx, "value", expr->type);
    queue_assignment(o, span, value, expr);
    return fetch(o, out, span, value);
}

typedef struct {
    Context *cx;
    Var *jump, *result;
} Jumps;

// A jump out of device code ends the kernel, and records which jump it was for the host.
static Block record_jumps(const Jumps *j, Block block, bool in_loop) {
    Context *cx = j->cx;
    Block out = {0};
    EACH(stmt, block) {
        int jump = JUMP_NONE;
        if (stmt->kind == STMT_RETURN) jump = JUMP_RETURN;
        if (stmt->kind == STMT_BREAK && !in_loop) jump = JUMP_BREAK;
        if (stmt->kind == STMT_CONTINUE && !in_loop) jump = JUMP_CONTINUE;
        if (jump) {
            if (stmt->exprs.count) ir_assign(cx, &out, stmt->span, ir_var(cx, j->result), stmt->exprs.items[0]);
            if (j->jump) ir_assign(cx, &out, stmt->span, ir_var(cx, j->jump), ir_int(cx, T_I32, jump));
            ir_add(cx, &out, STMT_RETURN, stmt->span, NO_EXPRS);
            continue;
        }
        stmt->body = record_jumps(j, stmt->body, in_loop || stmt->kind != STMT_IF);
        stmt->orelse = record_jumps(j, stmt->orelse, in_loop);
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

// Queues a block for the device, and makes the host follow any jump out of it. With `is_last` the function ends here
// whatever the block does.
static void run_on_device(Offloader *o, Block *out, Block block, bool is_last) {
    static const StmtKind kinds[] = {
        [JUMP_RETURN] = STMT_RETURN, [JUMP_BREAK] = STMT_BREAK, [JUMP_CONTINUE] = STMT_CONTINUE};
    Context *cx = o->cx;
    Span span = block.items[0]->span;
    bool takes[] = {[JUMP_RETURN] = ir_has(block, STMT_RETURN),
                    [JUMP_BREAK] = ir_escapes_by(block, STMT_BREAK),
                    [JUMP_CONTINUE] = ir_escapes_by(block, STMT_CONTINUE)};
    Jumps jumps = {cx, NULL, o->function->result == T_VOID ? NULL : ir_new_var(cx, "result", o->function->result)};
    if (!is_last && (takes[JUMP_RETURN] || takes[JUMP_BREAK] || takes[JUMP_CONTINUE]))
        queue_assignment(o, span, jumps.jump = ir_new_var(cx, "jump", T_I32), ir_int(cx, T_I32, JUMP_NONE));
    queue_for_device(o, record_jumps(&jumps, block, false));

    Expr *taken = jumps.jump ? fetch(o, out, span, jumps.jump) : NULL;
    for (int jump = JUMP_RETURN; jump <= JUMP_CONTINUE; jump++) {
        if (!takes[jump]) continue;
        flush_pending(o, out);
        Block *branch = taken ? &ir_if(cx, out, span, ir_binary(cx, OP_EQ, taken, ir_int(cx, T_I32, jump)))->body : out;
        Exprs value = jump == JUMP_RETURN && jumps.result ? EXPRS(cx, fetch(o, branch, span, jumps.result)) : NO_EXPRS;
        ir_add(cx, branch, kinds[jump], span, value);
    }
}

// Every path through a branch or a loop must agree on where a variable is, so any that moves, moves first.
static void move_to_device(Offloader *o, Block *out, Block block) {
    predict_device_vars(o->cx, &o->on_device, block);
    EACH(entry, o->on_device.entries)
        if (map_get_at(&o->on_host, entry.key))
            queue_assignment(o, o->function->span, entry.value, ir_var(o->cx, entry.value));
    flush_pending(o, out);
}

static Block offload_block(Offloader *o, Block block, bool ends_function);

// Runs a branch or a loop that holds launches on the host, which fetches any device value that it tests.
static void steer_from_host(Offloader *o, Block *out, Stmt *stmt, bool is_last) {
    Context *cx = o->cx;
    Block body = {0};
    flush_pending(o, out);
    move_to_device(o, out, ir_block_of(&stmt));
    bool waits = ir_escapes_by(stmt->body, STMT_BREAK) || ir_has(stmt->body, STMT_RETURN);
    EACH(expr, stmt->exprs) waits |= is_device_value(cx, &o->on_device, expr);
    if (stmt->kind != STMT_IF && !o->function->is_cold)
        note_loop(cx, o->l->program, stmt->span, NOTE_HOST, waits ? "test for the end only every so many steps" : NULL,
                  waits ? "The host runs it, and waits for the GPU wherever that decides whether it goes on."
                        : "The host runs it, and queues its launches without waiting.");
    EACH(expr, stmt->exprs)
        stmt->exprs.items[expr_index] = host_value(o, stmt->kind == STMT_WHILE ? &body : out, stmt->span, expr);
    if (body.count) {
        ir_break_unless(cx, &body, stmt->span, stmt->exprs.items[0]);
        stmt->exprs.items[0] = ir_int(cx, T_BOOL, true);
    }
    ir_extend(cx, &body, offload_block(o, stmt->body, is_last && stmt->kind == STMT_IF));
    stmt->body = body;
    stmt->orelse = offload_block(o, stmt->orelse, is_last);
    PUSH(&cx->arena, *out, stmt);
}

// Runs a launch, an allocation, a return, or a call of code that launches, with its operands fetched to the host.
static void run_on_host(Offloader *o, Block *out, Stmt *stmt) {
    Context *cx = o->cx;
    bool is_call = stmt->kind == STMT_EVAL || stmt->kind == STMT_ASSIGN;
    Exprs operands = is_call ? LAST(stmt->exprs)->args : stmt->exprs;
    EACH(operand, operands) {
        const Expr *address = operand->kind == EXPR_CAST ? ARG(operand, 0) : operand;
        if (is_call && LAST(stmt->exprs)->kind == EXPR_INTRINSIC && address->kind == EXPR_ADDRESS &&
            ir_place_var(ARG(address, 0)))
            fail_with_help(
                cx, stmt->span, "move this call to a helper",
                "beside a prange, a variable that ref() names is on the device, where the CUDA runtime cannot set it");
        operands.items[operand_index] = host_value(o, out, stmt->span, operand);
    }
    flush_pending(o, out);
    bool calls_code = is_call && !ir_means(LAST(stmt->exprs), MEANS_ALLOCATE); // which the host fails by itself
    o->calls_failing |= stmt->kind == STMT_LAUNCH ? stmt->kernel->effects & EFFECT_FAILS
                                                  : calls_code && ir_expr_effects(LAST(stmt->exprs)) & EFFECT_FAILS;
    PUSH(&cx->arena, *out, stmt);
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (var) add_to_set(o, &o->on_host, var); // the checker gives a call's result a variable of its own
}

// A plain assignment on the host need not split the device code around it into two kernels.
static bool may_pass_pending(const Offloader *o, const Stmt *stmt) {
    return is_plain_assignment(stmt) && !map_get_at(&o->in_pending, stmt->exprs.items[0]->var);
}

static bool is_flagged_prange(const Offloader *o, const Stmt *stmt) {
    return stmt->kind == STMT_IF && !stmt->orelse.count && stmt->body.count == 1 && is_prange(stmt->body.items[0]) &&
           is_device_value(o->cx, &o->on_device, stmt->exprs.items[0]);
}

static Block offload_block(Offloader *o, Block block, bool ends_function) {
    Block out = {0};
    EACH(stmt, block) {
        bool is_last = ends_function && stmt_index + 1 == block.count;
        if (o->in_pending.entries.count > MOST_PARAMS / 2) flush_pending(o, &out); // each may become a parameter
        if (is_prange(stmt)) {
            launch_nest(o, &out, stmt, NULL);
        } else if (is_flagged_prange(o, stmt)) {
            launch_nest(o, &out, stmt->body.items[0], stmt->exprs.items[0]);
        } else if (needs_host(stmt) && (stmt->kind == STMT_IF || stmt->kind == STMT_WHILE || stmt->kind == STMT_FOR)) {
            steer_from_host(o, &out, stmt, is_last);
        } else if (needs_host(stmt) || stmt->kind == STMT_RETURN) {
            run_on_host(o, &out, stmt);
        } else if (needs_device(o->cx, &o->on_device, ir_block_of(&stmt))) {
            run_on_device(o, &out, ir_block_of(&stmt),
                          is_last && (o->function->result == T_VOID || !ir_falls_through(ir_block_of(&stmt))));
        } else {
            if (!may_pass_pending(o, stmt)) flush_pending(o, &out);
            PUSH(&o->cx->arena, out, stmt);
            EACH(entry, ir_assigned_vars(o->cx, ir_block_of(&stmt)).entries) add_to_set(o, &o->on_host, entry.key);
        }
    }
    flush_pending(o, &out);
    return out;
}

// `fetch` has waited for its value already, so the wait after it serves only to learn of a failure.
static void drop_wait(Stmt *stmt, Block *out, void *cx) {
    if (stmt->kind != STMT_WAIT) ir_extend(cx, out, ir_block_of(&stmt));
}

Place offload(Lowerer *l, Function *function, Place place) {
    Context *cx = l->cx;
    function->body = compensate_sums(cx, function->body, true);
    Offloader o = {.l = l, .cx = cx, .function = function, .mentions = count_mentions(cx, function->body)};
    o.state_type = type_record(cx, arena_format(&cx->arena, "%s_state", function->name), (Fields){0});
    o.state = ir_new_var(cx, "state", type_pointer(cx, o.state_type));

    Block body = {0}, prologue = {0};
    EACH(param, function->params) add_to_set(&o, &o.on_host, param);
    if (function->effects & (EFFECT_PARALLEL | EFFECT_HOST | EFFECT_ALLOCATES)) {
        o.on_device = vars_in_memory(cx, function->body);
        move_to_device(&o, &body, (Block){0});
        ir_extend(cx, &body, offload_block(&o, function->body, true));
    } else if (function->body.count) {
        run_on_device(&o, &body, function->body, true);
        flush_pending(&o, &body);
    }

    // Once device code has failed, later kernels do nothing, and the host learns of it whenever it waits.
    bool guarded = place == PLACE_GUARDED || o.calls_failing;
    EACH(kernel, o.kernels) guarded |= (kernel->effects & EFFECT_FAILS) != 0;
    if (guarded)
        EACH(kernel, o.kernels) kernel->effects |= EFFECT_FAILS;
    else
        body = ir_rewrite(cx, body, drop_wait, cx);

    if (o.state_type->fields.count) {
        Expr *owner = ir_let(cx, &prologue, function->span, "scratch", ir_zero(cx, type_support(cx, "ndt_scratch")));
        owner->var->storage.cleanup = "ndt_release"; // so the memory goes back however the call returns
        ir_assign(cx, &prologue, function->span, ir_var(cx, o.state), ir_zero(cx, o.state->type));
        Exprs args = EXPRS(cx, ir_address(cx, owner), ir_address(cx, ir_var(cx, o.state)), ir_stream(cx));
        o.state->addressed = false; // nothing else changes it, and the kernels take a copy
        check_cuda_status(cx, &prologue, function->span, "cannot allocate device memory",
                          ir_support_call(cx, "ndt_allocate", T_I32, EFFECT_HOST | EFFECT_WRITES, args));
    }
    ir_extend(cx, &prologue, body);
    function->body = prologue;
    return guarded ? PLACE_GUARDED : PLACE_TOP;
}
