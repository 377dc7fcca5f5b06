// Keeps gcc from vectorising a loop that multiplies an integer by itself from one iteration to the next.
//
//     for i in range(n):                for i in range(n):
//         v *= v            becomes         ndt_stay_scalar()
//                                           v *= v
//
// gcc 12 takes such a loop for a product of independent terms, and gives each lane a partial product. It does so only
// where nothing but products and conversions lie between one iteration's value and the next's, though they may pass
// through helpers, tuples and an element of an array.
#include "lower/passes.h"

enum { MOST_CALLS = 256, DEEPEST_CALL = 16 };

// How many factors of a value come from the previous iteration.
typedef enum { UNASSIGNED, NO_FACTOR, ONE_FACTOR, SEVERAL_FACTORS } Degree;

typedef struct {
    Context *cx;
    Map changing;    // the variables that the loop assigns
    Map varying;     // those that are found to differ between iterations
    Map degrees;     // the Degree of each variable that the iteration or a helper has assigned so far
    Map carried;     // the variables that it reads before it assigns them
    Degree returned; // the degree of the result of the helper being followed
    int calls, depth;
    bool squares; // the loop squares a value, or calls more than can be followed
    bool is_library;
} Iteration;

static Degree larger(Degree a, Degree b) {
    return a > b ? a : b;
}

static Degree degree_of(Iteration *t, const Expr *expr);
static void follow_block(Iteration *t, Block block);

static Degree noted_degree(const Iteration *t, const Var *var) {
    return (Degree)(intptr_t)map_get_at(&t->degrees, var);
}

static void note_degree(Iteration *t, const Var *var, Degree degree) {
    map_set_at(&t->cx->arena, &t->degrees, var, (void *)(intptr_t)degree);
}

static bool varies(const Iteration *t, const Expr *expr) {
    if (expr->kind == EXPR_VAR)
        return map_get_at(&t->varying, expr->var) ||
               (map_get_at(&t->changing, expr->var) && !noted_degree(t, expr->var));
    EACH(arg, expr->args)
        if (varies(t, arg)) return true;
    return false;
}

static void note_variation(Iteration *t, const Var *var, bool may_vary) {
    if (may_vary) map_set_at(&t->cx->arena, &t->varying, var, t);
}

static Degree degree_of_call(Iteration *t, const Expr *call) {
    Degree most = NO_FACTOR, outer = t->returned;
    EACH(arg, call->args) {
        Degree degree = degree_of(t, arg);
        note_degree(t, call->function->params.items[arg_index], degree);
        note_variation(t, call->function->params.items[arg_index], varies(t, arg));
        most = larger(most, degree);
    }
    if (most == NO_FACTOR && !(call->function->effects & EFFECT_READS)) return NO_FACTOR;
    if (++t->calls > MOST_CALLS || t->depth == DEEPEST_CALL) {
        if (t->is_library) return NO_FACTOR; // library code is long only where it repeats what was followed
        t->squares |= call->function->effects & EFFECT_WRITES;
        return SEVERAL_FACTORS;
    }

    t->returned = NO_FACTOR;
    t->depth++;
    follow_block(t, call->function->body);
    t->depth--;
    Degree result = t->returned;
    t->returned = outer;
    return result;
}

static Degree degree_of(Iteration *t, const Expr *expr) {
    guard_stack(t->cx, t->cx->latest);
    if (is_float(expr->type) || is_vector(expr->type) || expr->type == T_BOOL) return NO_FACTOR;
    if (expr->kind == EXPR_CALL) return degree_of_call(t, expr);
    if (expr->kind == EXPR_VAR && !noted_degree(t, expr->var) && map_get_at(&t->changing, expr->var)) {
        map_set_at(&t->cx->arena, &t->carried, expr->var, t);
        return ONE_FACTOR;
    }
    if (expr->kind == EXPR_VAR) return larger(NO_FACTOR, noted_degree(t, expr->var));
    if (ir_is_stored(expr) && !ir_place_var(expr)) return varies(t, expr) ? NO_FACTOR : ONE_FACTOR;

    Degree most = NO_FACTOR;
    int factors = 0;
    EACH(arg, expr->args) {
        Degree degree = degree_of(t, arg);
        most = larger(most, degree);
        factors += degree > NO_FACTOR;
    }
    if (expr->kind != EXPR_BINARY) return most;
    if (expr->op == OP_MUL || expr->op == OP_POW) return factors > (expr->op == OP_MUL) ? SEVERAL_FACTORS : most;
    // A shift or a mask by a constant may fold to a product or a conversion.
    bool may_fold = ARG(expr, 0)->kind == EXPR_CONST || ARG(expr, 1)->kind == EXPR_CONST;
    return may_fold && (expr->op == OP_SHL || expr->op == OP_BIT_AND) ? most : NO_FACTOR;
}

static void follow_block(Iteration *t, Block block) {
    EACH(stmt, block) {
        Degree degree = NO_FACTOR;
        if (stmt->exprs.count) degree = degree_of(t, LAST(stmt->exprs));
        if (stmt->kind == STMT_RETURN) t->returned = larger(t->returned, degree);
        if (stmt->kind == STMT_FOR) {
            note_degree(t, stmt->loop.counter, NO_FACTOR);
            note_variation(t, stmt->loop.counter, true);
        }
        if (stmt->kind == STMT_ASSIGN) {
            const Expr *place = stmt->exprs.items[0];
            const Var *var = ir_place_var(place);
            if (var) note_variation(t, var, varies(t, LAST(stmt->exprs)));
            if (var)
                note_degree(t, var, larger(degree, map_get_at(&t->carried, var) ? ONE_FACTOR : noted_degree(t, var)));
            bool lasts = var ? map_get_at(&t->carried, var) != NULL : !varies(t, place);
            t->squares |= lasts && degree == SEVERAL_FACTORS;
        }
        follow_block(t, stmt->body);
        follow_block(t, stmt->orelse);
    }
}

static bool protect_loop(Stmt *stmt, void *data) {
    Context *cx = data;
    bool is_serial = stmt->kind == STMT_WHILE ||
                     (stmt->kind == STMT_FOR && !stmt->loop.parallel && !uses_threads(stmt->loop.schedule));
    if (!is_serial) return true;
    Iteration iteration = {cx, ir_assigned_vars(cx, stmt->body),
                           .is_library = stmt->span.source && stmt->span.source->is_library};
    if (stmt->kind == STMT_FOR) note_variation(&iteration, stmt->loop.counter, true);
    follow_block(&iteration, stmt->body);
    if (!iteration.squares) return true;

    Block body = {0};
    ir_add(cx, &body, STMT_EVAL, stmt->span,
           EXPRS(cx, ir_support_call(cx, "ndt_stay_scalar", T_VOID, EFFECT_WRITES, NO_EXPRS)));
    ir_extend(cx, &body, stmt->body);
    stmt->body = body;
    return true;
}

void protect_squares(Context *cx, Function *function) {
    ir_visit_stmts(function->body, protect_loop, cx);
}
