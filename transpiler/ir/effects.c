// Works out what code may do: its effects, and which parameters it reads or writes through. The answers err towards
// more, since a pointer that goes out of sight counts as written through.
#include "ir/ir.h"

static bool is_memory(const Expr *expr) {
    return expr->kind == EXPR_AT || ir_is_element(expr) ||
           (expr->kind == EXPR_FIELD && ARG(expr, 0)->type->kind == TYPE_POINTER);
}

static unsigned own_effects(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_VAR: return expr->var->addressed ? EFFECT_READS : 0;
    case EXPR_INTRINSIC: return expr->intrinsic->effects;
    case EXPR_CALL: return expr->function->effects;
    case EXPR_LAUNCH: return EFFECT_HOST | EFFECT_WRITES;
    case EXPR_C_CALL:
    case EXPR_C_NAME: return expr->c.effects;
    case EXPR_LAUNCH_VALUE:
    case EXPR_SHARED_MEMORY: return EFFECT_DEVICE;
    case EXPR_BINARY: {
        bool divides = (expr->op == OP_FLOORDIV || expr->op == OP_MOD) && !ir_is_power_of_two(ARG(expr, 1));
        return divides || (expr->op == OP_POW && !is_float(expr->type)) ? EFFECT_SCALAR : 0;
    }
    default: return is_memory(expr) ? EFFECT_READS : 0;
    }
}

unsigned ir_expr_effects(const Expr *expr) {
    if (expr->kind == EXPR_ADDRESS) { // taking an address reads nothing at it
        unsigned effects = 0;
        EACH(arg, ir_place_root(ARG(expr, 0))->args) effects |= ir_expr_effects(arg);
        return effects;
    }
    unsigned effects = own_effects(expr) | (is_vector(expr->type) ? EFFECT_SCALAR : 0);
    EACH(arg, expr->args) effects |= ir_expr_effects(arg);
    return effects;
}

unsigned ir_block_effects(Block block) {
    unsigned effects = 0;
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) effects |= ir_expr_effects(expr);
        effects |= ir_block_effects(stmt->body) | ir_block_effects(stmt->orelse);
        if (stmt->kind == STMT_ASSIGN && !ir_place_var(stmt->exprs.items[0])) effects |= EFFECT_WRITES;
        if (stmt->kind == STMT_ASM) effects |= stmt->assembly.effects;
        if (stmt->kind == STMT_FAIL) effects |= EFFECT_FAILS;
        if (stmt->kind == STMT_WAIT) effects |= EFFECT_HOST | EFFECT_FAILS;
        if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) effects |= EFFECT_LOOPS;
        if (is_prange(stmt)) effects |= EFFECT_PARALLEL;
        if (stmt->kind == STMT_LAUNCH) effects |= EFFECT_HOST | EFFECT_WRITES | EFFECT_FAILS;
    }
    return effects;
}

typedef struct {
    Context *cx;
    Function *function;
    Map origins; // for a variable that leads to memory, the parameters whose memory that may be
    bool changed;
} Summary;

static ParamSet origins_of(const Summary *summary, const Expr *expr) {
    const Expr *place = expr->kind == EXPR_ADDRESS ? ir_place_root(ARG(expr, 0)) : NULL;
    if (place && is_memory(place)) return origins_of(summary, ARG(place, 0));
    if (!type_refers(expr->type)) return 0;
    const ParamSet *known = expr->kind == EXPR_VAR ? map_get_at(&summary->origins, expr->var) : NULL;
    ParamSet origins = known ? *known : 0;
    EACH(arg, expr->args) origins |= origins_of(summary, arg);
    return origins;
}

static void add_origins(Summary *summary, const Var *var, ParamSet origins) {
    ParamSet *known = map_get_at(&summary->origins, var);
    if (!known) map_set_at(&summary->cx->arena, &summary->origins, var, known = NEW(&summary->cx->arena, ParamSet));
    summary->changed |= (origins & ~*known) != 0;
    *known |= origins;
}

static void pass_arguments(Summary *summary, Expr *const *args, int count, ParamSet written, ParamSet dereferenced) {
    for (int i = 0; i < count; i++) {
        ParamSet origins = origins_of(summary, args[i]);
        if (written >> i & 1) summary->function->written |= origins;
        if (dereferenced >> i & 1) summary->function->dereferenced |= origins;
    }
}

static bool hides_pointer(const Expr *expr) {
    return expr->kind == EXPR_CAST && is_number(expr->type) && type_refers(ARG(expr, 0)->type);
}

static bool summarize_expr(Expr *expr, void *data) {
    Summary *summary = data;
    const ParamSet all = ~(ParamSet)0;
    if (ir_pending_checks(expr)) summary->function->effects |= EFFECT_FAILS;
    if (expr->kind == EXPR_ADDRESS) {
        const Expr *place = ir_place_root(ARG(expr, 0));
        if (ir_pending_checks(place)) summary->function->effects |= EFFECT_FAILS;
        EACH(arg, place->args) ir_visit_expr(arg, summarize_expr, summary);
        return false;
    }

    // An address kept as an integer is out of sight, unless all that is asked is its alignment.
    if (expr->kind == EXPR_BINARY && (expr->op == OP_MOD || expr->op == OP_BIT_AND) && hides_pointer(ARG(expr, 0)) &&
        ARG(expr, 1)->kind == EXPR_CONST && ARG(expr, 1)->integer >= 0 && ARG(expr, 1)->integer <= LARGEST_ALIGNMENT) {
        ir_visit_expr(ARG(ARG(expr, 0), 0), summarize_expr, summary);
        return false;
    }

    if (hides_pointer(expr)) pass_arguments(summary, expr->args.items, 1, all, 0);
    if (is_memory(expr)) {
        pass_arguments(summary, expr->args.items, 1, 0, all);
    } else if (expr->kind == EXPR_CALL) {
        pass_arguments(summary, expr->args.items, expr->args.count, expr->function->written,
                       expr->function->dereferenced);
    } else if (own_effects(expr) & EFFECT_WRITES) {
        // An intrinsic writes only through its first argument. The CUDA runtime's calls take device pointers, which the
        // host does not read through.
        ParamSet written = expr->kind == EXPR_C_CALL ? all : 1;
        ParamSet dereferenced = own_effects(expr) & EFFECT_HOST ? 0 : all;
        pass_arguments(summary, expr->args.items, expr->args.count, written, dereferenced);
    }
    return true;
}

static bool summarize_stmt(Stmt *stmt, void *data) {
    Summary *summary = data;
    if (stmt->kind == STMT_LAUNCH)
        pass_arguments(summary, stmt->exprs.items + LAUNCH_ARGUMENTS, stmt->exprs.count - LAUNCH_ARGUMENTS,
                       stmt->kernel->written, 0);
    if (stmt->kind != STMT_ASSIGN) return true;
    const Expr *place = ir_place_root(stmt->exprs.items[0]);
    ParamSet origins = origins_of(summary, stmt->exprs.items[1]);
    Var *var = ir_place_var(place);
    if (var && origins) add_origins(summary, var, origins);
    // A pointer that is stored in memory is out of sight, so it counts as written.
    if (!var) summary->function->written |= origins_of(summary, ARG(place, 0)) | origins;
    return true;
}

bool ir_summarize(Context *cx, Function *function) {
    Function before = *function;
    Summary summary = {cx, function};
    function->effects |= ir_block_effects(function->body);
    EACH(param, function->params)
        if (type_refers(param->type)) add_origins(&summary, param, (ParamSet)1 << param_index);

    do {
        summary.changed = false;
        ir_visit_stmts(function->body, summarize_stmt, &summary);
    } while (summary.changed);

    ir_visit_exprs(function->body, summarize_expr, &summary);
    return function->effects != before.effects || function->written != before.written ||
           function->dereferenced != before.dereferenced;
}

void ir_summarize_all(Context *cx, Functions functions) {
    for (bool changed = true; changed;) {
        changed = false;
        EACH(function, functions)
            if (function->result) changed |= ir_summarize(cx, function);
    }
}

unsigned ir_effects_of_exprs(Block block) {
    unsigned effects = 0;
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) effects |= ir_expr_effects(expr);
        effects |= ir_effects_of_exprs(stmt->body) | ir_effects_of_exprs(stmt->orelse);
    }
    return effects;
}
