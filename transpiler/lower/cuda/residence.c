// Works out which statements of a function with pranges must run on the host, and which values exist only on the GPU.
// It changes no code.
//
//     half = n // 2                                 `half` stays on the host
//     first = x[0]                                  needs the device, so `first` lives there
//     for i in prange(half): total += x[i]          needs the host to launch it, and `total` lives on the device
#include "lower/passes.h"

bool needs_host(Stmt *stmt) {
    return ir_block_effects(ir_block_of(&stmt)) & (EFFECT_PARALLEL | EFFECT_HOST | EFFECT_ALLOCATES);
}

bool needs_device(Context *cx, const Map *on_device, Block block) {
    EACH(entry, ir_mentioned_vars(cx, block).entries)
        if (map_get_at(on_device, entry.key)) return true;
    return ir_block_effects(block) & (EFFECT_READS | EFFECT_WRITES);
}

bool is_device_value(Context *cx, const Map *on_device, Expr *expr) {
    Block probe = {0};
    ir_add(cx, &probe, STMT_EVAL, expr->span, EXPRS(cx, expr));
    return needs_device(cx, on_device, probe);
}

Map vars_in_memory(Context *cx, Block block) {
    Map found = {0};
    EACH(entry, ir_mentioned_vars(cx, block).entries)
        if (ir_lives_in_memory(entry.value)) map_set_at(&cx->arena, &found, entry.key, entry.value);
    return found;
}

typedef struct {
    Context *cx;
    Map *on_device;
} Prediction;

static bool predict(Stmt *stmt, void *data) {
    const Prediction *p = data;
    if (is_prange(stmt)) {
        EACH(reduction, stmt->loop.reductions) map_set_at(&p->cx->arena, p->on_device, reduction.var, reduction.var);
        return false;
    }
    if (!needs_host(stmt) && needs_device(p->cx, p->on_device, ir_block_of(&stmt)))
        EACH(entry, ir_assigned_vars(p->cx, ir_block_of(&stmt)).entries)
            map_set_at(&p->cx->arena, p->on_device, entry.key, (void *)entry.key);
    return needs_host(stmt);
}

void predict_device_vars(Context *cx, Map *on_device, Block block) {
    for (int known = -1; known != on_device->entries.count;) {
        known = on_device->entries.count;
        ir_visit_stmts(block, predict, &(Prediction){cx, on_device});
    }
}
