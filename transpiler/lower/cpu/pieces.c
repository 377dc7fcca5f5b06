// Cuts the long body of an innermost loop, such as that of a filter with its taps written out, into short functions.
// Many passes of gcc and clang take time that is quadratic in a function's length, and gcc does not vectorise a loop
// with over a thousand accesses at all.
//
//     for i in prange(n):                  for each stretch of 256 iterations, from `first` to `last`:
//         s = 0                                piece(first, last, s_lanes, x)      a loop over the first 32 taps
//         s += 0.1 * x[i]        becomes       piece_2(first, last, s_lanes, x)    one over the next 32
//         ...                                  for i in prange(first, last):
//         s += 0.3 * x[i + 69]                     s = s_lanes[i - first]
//         y[i] = s                                 ...the last taps
//                                                  y[i] = s
//
// Each iteration does the same arithmetic in the same order, and each piece has a vector loop of its own. A piece runs
// ahead of the rest of the body, so where that could show, through an error or through arrays that overlap, a stretch
// has only one iteration. If that is known now, the pieces have no loops.
#include "lower/shape.h"

enum { LONG_BODY = 2 * PIECE_ACCESSES, STRETCH = 256, MOST_ARRAYS = 16 };

typedef struct {
    Shaper *s;
    Context *cx;
    Stmt *loop;      // a copy, whose body is all the runs
    Map assignments; // how often the loop assigns each variable
    Map local;       // the variables that carry nothing from one iteration to the next
    Map outliving;   // those that the function mentions outside the loop
    Map counters;
    Map repeated;   // the variables that `prologue` sets
    Block prologue; // computes indices and views. Each piece repeats it, so that it sees how they follow the counter
    Blocks pieces;  // the runs that become functions, less the prologue
    Block rest;     // what stays in the loop
} Cutter;

static void add(Context *cx, Map *set, const Var *var) {
    map_set_at(&cx->arena, set, var, (void *)var);
}

// Gives the variables that the block sets, at its top level, before it mentions them in any other way.
static Map set_first(Context *cx, Block block) {
    Map seen = {0}, set = {0};
    EACH(stmt, block) {
        const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
        if (place && place->kind == EXPR_VAR && !map_get_at(&seen, place->var) &&
            !mentions_var(LAST(stmt->exprs), place->var))
            add(cx, &set, place->var);
        EACH(entry, ir_mentioned_vars(cx, ir_block_of(&stmt)).entries) add(cx, &seen, entry.key);
    }
    return set;
}

static bool note_counter(Stmt *stmt, void *data) {
    Cutter *c = data;
    if (stmt->kind == STMT_FOR) add(c->cx, &c->counters, stmt->loop.counter);
    return true;
}

// `mentions` counts those of the loop as it was written. A variable that is mentioned only there is local, since the
// checker lets no path read a variable before setting it.
static void sort_variables(Cutter *c, const Map *mentions) {
    Map fresh = set_first(c->cx, c->loop->body);
    c->assignments = count_assignments(c->cx, ir_block_of(&c->loop));
    ir_visit_stmts(ir_block_of(&c->loop), note_counter, c);
    EACH(entry, c->assignments.entries) {
        const Var *var = entry.key;
        bool outlives = count_of(&c->s->mentions, var) > count_of(mentions, var);
        if (outlives) add(c->cx, &c->outliving, var);
        if (!outlives || map_get_at(&fresh, var)) add(c->cx, &c->local, var);
    }
}

static bool follows_counter(const Cutter *c, const Expr *expr) {
    EACH(arg, expr->args)
        if (!follows_counter(c, arg)) return false;
    return expr->kind != EXPR_VAR || !count_of(&c->assignments, expr->var) || expr->var == c->loop->loop.counter ||
           map_get_at(&c->repeated, expr->var);
}

static bool suits_prologue(const Cutter *c, const Stmt *stmt) {
    const Var *var = is_plain_assignment(stmt) ? stmt->exprs.items[0]->var : NULL;
    return var && !is_float(var->type) && count_of(&c->assignments, var) == 1 && map_get_at(&c->local, var) &&
           follows_counter(c, LAST(stmt->exprs));
}

// Whether a piece gets the variable from an earlier one, or leaves it for a later one, if it mentions it.
static bool is_carried(const Cutter *c, const Var *var) {
    return count_of(&c->assignments, var) && !map_get_at(&c->counters, var) && !map_get_at(&c->repeated, var);
}

static bool find_effect(Expr *expr, void *found) {
    bool calls = expr->kind == EXPR_CALL || expr->kind == EXPR_C_CALL || expr->kind == EXPR_INTRINSIC;
    *(bool *)found |= calls && ir_expr_effects(expr) & EFFECTS_ORDERED & ~(unsigned)EFFECT_FAILS;
    return true;
}

// Whether the block changes anything other than by its own assignments.
static bool has_hidden_effects(Block block) {
    bool found = ir_has(block, STMT_ASM);
    ir_visit_exprs(block, find_effect, &found);
    return found;
}

static bool has_exit(Block run) {
    return ir_has(run, STMT_RETURN) || ir_escapes_by(run, STMT_BREAK) || ir_escapes_by(run, STMT_CONTINUE);
}

static bool suits_piece(const Cutter *c, Block run) {
    Map mentioned = ir_mentioned_vars(c->cx, run);
    EACH(entry, mentioned.entries) {
        const Var *var = entry.key;
        if (ir_lives_in_memory(var)) return false;
        bool can_carry = is_number(var->type) && is_plain_storage(&var->storage) && map_get_at(&c->local, var);
        if (is_carried(c, var) && !can_carry) return false;
    }
    return !has_hidden_effects(run);
}

// Takes the first runs as pieces, up to one that does not suit. The last always stays in the loop.
static void choose_pieces(Cutter *c, Blocks runs) {
    EACH(run, runs) {
        Block piece = {0};
        // The prologue comes first, so it must take nothing that an exit could skip.
        bool may_be_piece = !c->rest.count && run_index + 1 < runs.count && !has_exit(run);
        EACH(stmt, run) {
            bool repeats = may_be_piece && suits_prologue(c, stmt);
            if (repeats) add(c->cx, &c->repeated, stmt->exprs.items[0]->var);
            ir_extend(c->cx, repeats ? &c->prologue : &piece, ir_block_of(&stmt));
        }
        if (may_be_piece && suits_piece(c, piece))
            PUSH(&c->cx->arena, c->pieces, piece);
        else
            ir_extend(c->cx, &c->rest, piece);
    }
}

static Block all_pieces(const Cutter *c) {
    Block all = {0};
    EACH(piece, c->pieces) ir_extend(c->cx, &all, piece);
    return all;
}

// ---- When the pieces may run ahead ----

// How a loop uses one array.
typedef struct {
    Expr *element; // the first that it mentions
    bool is_one_element, is_written, is_in_piece;
} Use;

typedef struct {
    const Cutter *c;
    Map uses; // by variable
    bool in_piece;
    bool has_unknown_read, has_unknown_write; // the first is only of the pieces
} Uses;

static Use *use_of(Uses *u, Expr *access) {
    const Expr *array = ir_is_element(access) ? ARG(access, 0) : NULL;
    if (!array || array->kind != EXPR_VAR || count_of(&u->c->assignments, array->var)) return NULL;
    Use *use = map_get_at(&u->uses, array->var);
    if (!use) {
        map_set_at(&u->c->cx->arena, &u->uses, array->var, use = NEW(&u->c->cx->arena, Use));
        *use = (Use){access, .is_one_element = true};
    }
    use->is_one_element &= ir_same(use->element, access);
    use->is_in_piece |= u->in_piece;
    return use;
}

static bool note_read(Expr *expr, void *data) {
    Uses *u = data;
    if (use_of(u, expr) || !expr->args.count || !(ir_is_element(expr) || !type_refers(expr->type))) return true;
    // A field of an array is no access, but anything else that is made from an array or a pointer may be one.
    EACH(arg, expr->args)
        u->has_unknown_read |= type_refers(arg->type) && (expr->kind != EXPR_FIELD || arg->type->kind == TYPE_POINTER);
    return true;
}

static bool note_write(Stmt *stmt, void *data) {
    Uses *u = data;
    if (stmt->kind != STMT_ASSIGN) return true;
    const Var *var = ir_place_var(stmt->exprs.items[0]);
    Use *use = var ? NULL : use_of(u, ir_place_root(stmt->exprs.items[0]));
    if (use) use->is_written = true;
    u->has_unknown_write |= var ? var->addressed : !use;
    return true;
}

// Gives the address of an array's lowest byte, or with `is_end` that of the byte after its highest.
static Expr *edge_of(Context *cx, Expr *array, bool is_end) {
    Expr *reach = ir_i64(cx, is_end);
    for (int axis = 0; axis < array->type->length; axis++) {
        Expr *last = ir_binary(cx, OP_SUB, ir_shape(cx, array, axis), ir_i64(cx, 1));
        Expr *distance = ir_binary(cx, OP_MUL, last, ir_stride(cx, array, axis));
        reach =
            ir_binary(cx, OP_ADD, reach, extreme_bound(cx, is_end ? MEANS_MAX : MEANS_MIN, distance, ir_i64(cx, 0)));
    }
    Expr *bytes = ir_binary(cx, OP_MUL, reach, ir_i64(cx, type_size(array->type->element)));
    return ir_copy_expr(cx, ir_binary(cx, OP_ADD, ir_cast(cx, T_I64, ir_data(cx, array)), bytes), NULL);
}

static Expr *are_apart(Context *cx, Expr *a, Expr *b) {
    return ir_binary(cx, OP_OR, ir_binary(cx, OP_LE, edge_of(cx, a, true), edge_of(cx, b, false)),
                     ir_binary(cx, OP_LE, edge_of(cx, b, true), edge_of(cx, a, false)));
}

// Gives the test that each iteration has an element of its own, or NULL if the indices do not show that.
static Expr *is_own_element(const Cutter *c, const Use *use) {
    Context *cx = c->cx;
    Expr *array = ARG(use->element, 0), *test = NULL;
    for (int axis = 0; axis < array->type->length; axis++) {
        const Expr *index = ARG(use->element, axis + 1);
        if (is_invariant(index, &c->assignments)) continue;
        bool is_counter = index->kind == EXPR_VAR && index->var == c->loop->loop.counter;
        if (test || !is_counter || interval_of(index).low < 0) return NULL;
        test = ir_binary(cx, OP_NE, ir_stride(cx, ir_copy_expr(cx, array, NULL), axis), ir_i64(cx, 0));
    }
    return use->is_one_element ? test : NULL;
}

// Gives the test that no piece shares memory with another iteration of a serial loop, or NULL if there can be none.
static Expr *test_of_memory(const Cutter *c, Block pieces) {
    Context *cx = c->cx;
    Uses u = {.c = c, .in_piece = true};
    ir_visit_exprs(pieces, note_read, &u);
    bool has_unknown_read = u.has_unknown_read;
    u.in_piece = false;
    ir_visit_exprs(c->rest, note_read, &u);
    if (ir_block_effects(pieces) & EFFECT_WRITES) has_unknown_read = u.has_unknown_read;
    ir_visit_stmts(c->loop->body, note_write, &u);
    if (u.has_unknown_write || has_hidden_effects(c->rest)) return NULL;

    Expr *test = ir_int(cx, T_BOOL, true);
    EACH(first, u.uses.entries) {
        const Use *written = first.value;
        if (!written->is_written) continue;
        if (has_unknown_read) return NULL;
        EACH(second, u.uses.entries) {
            const Use *other = second.value;
            if (!written->is_in_piece && !other->is_in_piece) continue;
            Expr *more = other == written ? is_own_element(c, written)
                                          : are_apart(cx, ARG(written->element, 0), ARG(other->element, 0));
            if (!more) return NULL;
            test = ir_and(cx, test, more);
        }
    }
    return test;
}

static bool can_fail(Block block) {
    return ir_block_has_check(block) || ir_block_effects(block) & EFFECT_FAILS;
}

// Gives what must hold for the pieces to run a stretch of iterations ahead. The condition is NULL if they never may.
static Guards guards_of_stretch(const Cutter *c) {
    Context *cx = c->cx;
    Block pieces = all_pieces(c);
    if (c->s->function->is_cold || can_leave(c->loop->body, true)) return (Guards){0};
    Expr *test = c->loop->loop.parallel ? ir_int(cx, T_BOOL, true) : test_of_memory(c, pieces);
    if (!test) return (Guards){0};

    // The rest may fail, provided that the pieces have stored nothing for the iterations after that.
    Stmt trial = *c->loop;
    trial.body = ir_copy_block(cx, c->prologue, NULL);
    ir_extend(cx, &trial.body, ir_copy_block(cx, pieces, NULL));
    if (ir_block_effects(pieces) & EFFECT_WRITES) ir_extend(cx, &trial.body, ir_copy_block(cx, c->rest, NULL));
    if (!can_fail(trial.body)) return (Guards){test};

    Guards guards = assume_fast_accesses(cx, &trial, false);
    if (can_fail(trial.body)) return (Guards){0};
    guards.condition = guards.condition ? ir_and(cx, test, guards.condition) : test;
    return guards;
}

// ---- Making the pieces ----

// The variables that a run takes from arrays at its start, and that it leaves in them at its end.
typedef struct {
    Vars loaded, saved;
} Traffic;

// Gives the traffic of each piece and then of the rest. `last_loads` maps each variable in it to the last that loads
// it.
static Traffic *plan_traffic(const Cutter *c, Map *last_loads) {
    Context *cx = c->cx;
    Traffic *traffic = NEW_ARRAY(&cx->arena, Traffic, c->pieces.count + 1);
    Map set_by_pieces = ir_assigned_vars(cx, all_pieces(c));
    for (int at = c->pieces.count; at >= 0; at--) {
        bool is_rest = at == c->pieces.count;
        Block run = is_rest ? c->rest : c->pieces.items[at];
        Map fresh = set_first(cx, run), mentioned = ir_mentioned_vars(cx, run);
        EACH(entry, ir_assigned_vars(cx, run).entries)
            if (map_get_at(last_loads, entry.key)) PUSH(&cx->arena, traffic[at].saved, entry.value);

        if (is_rest) map_update_at(&cx->arena, &mentioned, &c->outliving);
        EACH(entry, mentioned.entries) {
            Var *var = entry.value;
            bool may_skip_setting = is_rest && map_get_at(&c->outliving, var); // as after a `continue`
            if (!is_carried(c, var) || !map_get_at(&set_by_pieces, var)) continue;
            if (map_get_at(&fresh, var) && !may_skip_setting) continue;
            PUSH(&cx->arena, traffic[at].loaded, var);
            if (!map_get_at(last_loads, var)) map_set_at(&cx->arena, last_loads, var, &traffic[at]);
        }
    }
    return traffic;
}

// The iterations that the pieces run together, and the arrays that carry each variable from piece to piece.
typedef struct {
    Var *first, *last; // NULL where the pieces run one iteration and have no loops
    Map arrays;
} Stretch;

// Declares the arrays, and gives how many there are. A variable takes over the array of one that is loaded no more.
static int declare_arrays(const Cutter *c, Block *out, Stretch *stretch, const Traffic *traffic, const Map *last_loads,
                          int length) {
    Context *cx = c->cx;
    Vars owners = {0};
    for (const Traffic *now = traffic; now <= traffic + c->pieces.count; now++) {
        for (int saves = 0; saves < 2; saves++) {
            EACH(var, saves ? now->saved : now->loaded) {
                EACH(owner, owners) {
                    bool is_spent = (const Traffic *)map_get_at(last_loads, owner) < now + saves;
                    if (!is_spent || owner->type != var->type || map_get_at(&stretch->arrays, var)) continue;
                    map_set_at(&cx->arena, &stretch->arrays, var, map_get_at(&stretch->arrays, owner));
                    owners.items[owner_index] = var;
                }
                if (map_get_at(&stretch->arrays, var)) continue;

                const Type *type = type_buffer(cx, var->type, length);
                Var *array = ir_new_var(cx, arena_format(&cx->arena, "%s_lanes", var->name), type);
                ir_assign(cx, out, c->loop->span, ir_var(cx, array), ir_zero(cx, type))->assign.declares = true;
                map_set_at(&cx->arena, &stretch->arrays, var, array);
                PUSH(&cx->arena, owners, var);
            }
        }
    }
    return owners.count;
}

static Expr *lane_of(const Cutter *c, const Stretch *stretch, const Var *var) {
    Context *cx = c->cx;
    Expr *lane = stretch->first ? ir_binary(cx, OP_SUB, ir_var(cx, c->loop->loop.counter), ir_var(cx, stretch->first))
                                : ir_i64(cx, 0);
    return ir_at(cx, ir_var(cx, map_get_at(&stretch->arrays, var)), lane);
}

static Block with_traffic(const Cutter *c, const Stretch *stretch, Block run, Traffic traffic) {
    Context *cx = c->cx;
    Span span = c->loop->span;
    Block body = ir_copy_block(cx, c->prologue, NULL);
    EACH(var, traffic.loaded) ir_assign(cx, &body, span, ir_var(cx, var), lane_of(c, stretch, var));
    ir_extend(cx, &body, run);
    EACH(var, traffic.saved) ir_assign(cx, &body, span, lane_of(c, stretch, var), ir_var(cx, var));
    return body;
}

// Adds a call of a new function that runs the piece. Returns false if it would have too many parameters.
static bool call_piece(const Cutter *c, Block *out, const Stretch *stretch, Block piece, Traffic traffic) {
    Context *cx = c->cx;
    Span span = c->loop->span;
    Stretch own = {stretch->first, stretch->last};
    Vars params = {0};
    Exprs args = {0};
    Map pointers = {0}; // the parameter for each array
    if (own.first) PUSH(&cx->arena, params, own.first);
    if (own.last) PUSH(&cx->arena, params, own.last);
    EACH(param, params) PUSH(&cx->arena, args, ir_var(cx, param));
    for (int saves = 0; saves < 2; saves++) {
        EACH(var, saves ? traffic.saved : traffic.loaded) {
            Var *array = map_get_at(&stretch->arrays, var);
            if (!map_get_at(&pointers, array)) {
                PUSH(&cx->arena, params, ir_new_var(cx, array->name, type_pointer(cx, var->type)));
                PUSH(&cx->arena, args, ir_cast(cx, LAST(params)->type, ir_var(cx, array)));
                map_set_at(&cx->arena, &pointers, array, LAST(params));
            }
            map_set_at(&cx->arena, &own.arrays, var, map_get_at(&pointers, array));
        }
    }

    Block body = drop_dead_assignments(cx, with_traffic(c, &own, piece, traffic)), looped = {0};
    if (own.first) {
        Stmt *loop = ir_for(cx, &looped, span, c->loop->loop.counter, ir_var(cx, own.first), ir_var(cx, own.last),
                            ir_i64(cx, 1));
        loop->loop.parallel = true;
        loop->loop.most_iterations = STRETCH;
        loop->body = body;
        body = looped;
    }
    int given = ir_mentioned_vars(cx, body).entries.count - ir_assigned_vars(cx, body).entries.count;
    if (params.count + given > MOST_PARAMS) return false;

    Function *function = outline(c->s->l, c->s->function, "piece", params, body);
    function->inlining = INLINE_NEVER;
    ir_add(cx, out, STMT_EVAL, span, EXPRS(cx, ir_call(cx, function, outline_arguments(cx, function, args))));
    return true;
}

// Adds the loop over the stretches, and gives its body.
static Block *add_stretches(const Cutter *c, Block *out, Stretch *stretch, Guards guards) {
    Context *cx = c->cx;
    Span span = c->loop->span;
    const Var *counter = c->loop->loop.counter;
    Expr *may_run_ahead = guards.condition;
    if (may_run_ahead->kind != EXPR_CONST) may_run_ahead = ir_let(cx, out, span, "may_run_ahead", may_run_ahead);

    Expr *next = ir_let(cx, out, span, "next", LOOP_START(c->loop));
    Block *body = &ir_add(cx, out, STMT_WHILE, span, EXPRS(cx, ir_binary(cx, OP_LT, next, LOOP_STOP(c->loop))))->body;
    Expr *first = ir_let(cx, body, span, "first", next);
    EACH(lowest, guards.lowest) may_run_ahead = ir_and(cx, may_run_ahead, ir_binary(cx, OP_GE, first, lowest));
    Expr *stop = LOOP_STOP(c->loop);
    EACH(limit, guards.stops) stop = extreme_bound(cx, MEANS_MIN, stop, limit);
    if (guards.stops.count) {
        may_run_ahead =
            ir_let(cx, body, span, "is_inside", ir_and(cx, may_run_ahead, ir_binary(cx, OP_LT, first, stop)));
        stop = ir_select(cx, may_run_ahead, stop, LOOP_STOP(c->loop));
    }
    Expr *length = ir_select(cx, may_run_ahead, ir_i64(cx, STRETCH), ir_i64(cx, 1));
    Expr *last =
        ir_let(cx, body, span, "last", ir_support_call(cx, "ndt_block_stop", T_I64, 0, EXPRS(cx, first, stop, length)));
    ir_assign(cx, body, span, next, last);

    stretch->first = first->var;
    stretch->last = last->var;
    first->var->bounded = last->var->bounded = counter->bounded && type_holds(T_I64, counter->bounds.high + 1);
    first->var->bounds = counter->bounds;
    last->var->bounds = (Interval){counter->bounds.low, counter->bounds.high + 1};
    return body;
}

static bool add_cut_loop(Cutter *c, Block *out) {
    Context *cx = c->cx;
    Stmt *loop = c->loop;
    Guards guards = guards_of_stretch(c);
    // Pieces with no loops are not vectorised, which the whole body might be unless it has checks.
    if (!guards.condition && !c->s->function->is_cold && !can_fail(all_pieces(c))) return false;

    Map last_loads = {0};
    Stretch stretch = {0};
    const Traffic *traffic = plan_traffic(c, &last_loads);
    if (declare_arrays(c, out, &stretch, traffic, &last_loads, guards.condition ? STRETCH : 1) > MOST_ARRAYS)
        return false;

    loop->body = (Block){0};
    Block *body = guards.condition ? add_stretches(c, out, &stretch, guards) : &loop->body;
    EACH(piece, c->pieces)
        if (!call_piece(c, body, &stretch, piece, traffic[piece_index])) return false;
    ir_extend(cx, &loop->body, with_traffic(c, &stretch, c->rest, traffic[c->pieces.count]));
    if (!guards.condition) {
        PUSH(&cx->arena, *out, loop);
        return true;
    }

    LOOP_START(loop) = ir_var(cx, stretch.first);
    LOOP_STOP(loop) = ir_var(cx, stretch.last);
    loop->loop.most_iterations = STRETCH;
    Shaper inner = {.l = c->s->l, .function = c->s->function, .loops = c->s->loops + 1};
    EACH(entry, c->outliving.entries) map_set_at(&cx->arena, &inner.mentions, entry.key, (void *)INTPTR_MAX);
    add_versions(&inner, body, loop);
    return true;
}

bool run_in_pieces(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    bool is_piece = loop->loop.most_iterations;
    if (is_piece || ir_is_library(s->function) || count_accesses(loop->body) <= LONG_BODY) return false;
    if (ir_block_effects(loop->body) & EFFECT_ALLOCATES || makes_local_array(loop->body)) return false;

    Block cut = {0};
    Map mentions = count_mentions(cx, ir_block_of(&loop));
    Cutter c = {.s = s, .cx = cx, .loop = ir_copy_block(cx, ir_block_of(&loop), NULL).items[0]};
    if (!ir_is_int(LOOP_STEP(c.loop), 1)) count_iterations(cx, c.loop, &cut);
    c.loop->loop.saturates = false;
    Blocks runs = divide_block(s->l, skip_by_branches(cx, c.loop->body));
    c.loop->body = (Block){0};
    EACH(run, runs) ir_extend(cx, &c.loop->body, run);

    sort_variables(&c, &mentions);
    choose_pieces(&c, runs);
    if (!c.pieces.count || !add_cut_loop(&c, &cut)) return false;
    ir_extend(cx, out, ir_copy_block(cx, cut, NULL));
    return true;
}
