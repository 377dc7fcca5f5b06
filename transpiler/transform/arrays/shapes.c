// Follows a function's statements, to learn what each array is a view of and what its lengths are.
//
//     row = a[i, 1:]                             position = the checked i
//     if len(row) != 3: fail(...)       to       if max(a.shape[1] - 1, 0) != 3: fail(...)
//     for j in prange(len(row)):                 total += a[position, 1]
//         total += row[j]                        total += a[position, 2], and so on
//
// An array that a loop rebinds is taken to keep its lengths. If an assignment shows that it may not, the loop is read
// again without that.
#include "transform/arrays/lengths.h"

enum { LARGEST_LENGTH = 24 }; // in nodes, for one that is written out wherever it is used
enum { MOST_UNROLLED_STATEMENTS = 20000, SHORT_LOOP = 8 };

static void shape_block(Shaper *s, Block *out, Block block);

static bool is_stable_var(const Shaper *s, const Var *var) {
    return !map_get_at(&s->unstable, var) && !ir_lives_in_memory(var);
}

static Knowledge *know(Shaper *s, const Var *var, Knowledge knowledge) {
    Knowledge *kept = NEW(&s->cx->arena, Knowledge);
    *kept = knowledge;
    PUSH(&s->cx->arena, s->changes, {var, map_get_at(&s->known, var)});
    map_set_at(&s->cx->arena, &s->known, var, kept);
    return kept;
}

typedef struct {
    int changes, learnt;
} Mark;

static Mark mark_of(const Shaper *s) {
    return (Mark){s->changes.count, s->learnt.count};
}

static void forget_since(Shaper *s, Mark mark) {
    for (; s->changes.count > mark.changes; s->changes.count--)
        map_set_at(&s->cx->arena, &s->known, LAST(s->changes).var, LAST(s->changes).earlier);
    s->learnt.count = mark.learnt;
}

static Exprs lengths_of(Shaper *s, Expr *array) {
    Exprs lengths = {0};
    for (int axis = 0; axis < array->type->length; axis++) PUSH(&s->cx->arena, lengths, known_length(s, array, axis));
    return lengths;
}

Expr *stable_array(Shaper *s, Expr *var) {
    if (is_stable_var(s, var->var) || !s->out || var->var->addressed) return NULL;
    const Knowledge *known = knowledge_of(s, var);
    Exprs lengths = known ? known->lengths : NO_EXPRS;
    Expr *copy = ir_let(s->cx, s->out, var->span, var->var->name, var);
    know(s, copy->var, (Knowledge){.lengths = lengths});
    know(s, var->var, (Knowledge){.value = copy, .lengths = lengths_of(s, copy)});
    return ir_copy_expr(s->cx, copy, NULL);
}

// Gives an integer in a form that can be written again anywhere in this block.
static Expr *kept(Shaper *s, Span span, const char *name, Expr *value) {
    if (is_stable(s, value) && ir_size(value) <= LARGEST_LENGTH) return value;
    for (int i = 0; !is_stable(s, value) && value->kind == EXPR_INTRINSIC && i < value->args.count; i++)
        ARG(value, i) = kept(s, span, "index", ARG(value, i));
    Expr *var = ir_let(s->cx, s->out, span, name, value);
    know(s, var->var, (Knowledge){.definition = is_stable(s, value) || ir_means(value, MEANS_POSITION) ? value : NULL});
    return ir_copy_expr(s->cx, var, NULL);
}

// Gives the variable for a slice's first position or count, which slices that are alike share.
static Expr *named_slice(Shaper *s, Span span, Expr *value) {
    for (int i = s->changes.count - 1; i >= 0 && i >= s->changes.count - 256; i--) {
        const Knowledge *known = map_get_at(&s->known, s->changes.items[i].var);
        if (known->definition && ir_same(known->definition, value))
            return ir_var(s->cx, (Var *)s->changes.items[i].var);
    }
    Expr *var = ir_let(s->cx, s->out, span, ir_means(value, MEANS_SLICE_FIRST) ? "first" : "length", value);
    know(s, var->var, (Knowledge){.definition = value});
    return var;
}

// Writes a row as the view that it is, with a checked position on each axis that it fixes.
static Expr *row_as_view(Shaper *s, const Expr *row) {
    Context *cx = s->cx;
    Expr *array = ARG(row, 0), *view = ir_expr(cx, EXPR_VIEW, row->type, EXPRS(cx, array));
    int fixed = row->args.count - 1;
    for (int axis = 0; axis < array->type->length; axis++) {
        Expr *first = axis < fixed ? ARG(row, axis + 1) : ir_i64(cx, 0), *length = known_length(s, array, axis);
        if (axis < fixed && !(row->in_range >> axis & 1)) {
            first = ir_apply(cx, MEANS_POSITION, T_I64, EXPRS(cx, first, length));
            first->checks = row->checks >> axis & 1 ? CHECK_OPERAND : 0;
            first->span = row->span;
        }
        EACH(arg, EXPRS(cx, first, axis < fixed ? ir_i64(cx, 1) : length, ir_i64(cx, 1)))
            PUSH(&cx->arena, view->args, arg);
        if (axis < fixed) continue;
        view->view.kept |= (uint8_t)(1 << axis);
        view->view.sources[axis - fixed] = (int8_t)axis;
    }
    return view;
}

static Expr *define_array(Shaper *s, Span span, Var *var, Expr *value);

// Makes the operands of a view or of an allocation stable.
static Expr *with_stable_operands(Shaper *s, Span span, Expr *value) {
    bool is_view = !ir_means(value, MEANS_ALLOCATE);
    if (is_view && (ARG(value, 0)->kind != EXPR_VAR || !is_stable(s, ARG(value, 0))))
        ARG(value, 0) = define_array(s, span, ir_new_var(s->cx, "view", ARG(value, 0)->type), ARG(value, 0));
    if (value->kind == EXPR_ELEMENT) value = row_as_view(s, value);
    for (int i = is_view; i < value->args.count; i++) {
        Expr *arg = ARG(value, i) = kept(s, span, "length", ARG(value, i));
        bool is_slice = ir_means(arg, MEANS_SLICE_COUNT) ||
                        (ir_means(arg, MEANS_SLICE_FIRST) && first_position(s, value, i / 3) == arg);
        if (!is_slice || is_of_arguments(s, arg)) continue;
        ARG(value, i) = ir_copy_expr(s->cx, named_slice(s, span, arg), NULL);
    }
    return value;
}

// Assigns an array to a stable variable, and gives what is to be written for that.
static Expr *define_array(Shaper *s, Span span, Var *var, Expr *value) {
    Context *cx = s->cx;
    Expr *place = ir_var(cx, var);
    bool is_packed = is_known_packed(s, value);
    bool is_made = value->kind == EXPR_VIEW || value->kind == EXPR_ELEMENT || ir_means(value, MEANS_ALLOCATE) ||
                   ir_means(value, MEANS_RESHAPE);
    if (is_made) value = with_stable_operands(s, span, value);
    ir_assign(cx, s->out, span, place, value);
    if (value->kind == EXPR_VAR && is_stable(s, value)) {
        if (value->var->is_nameless) value->var->name = var->name, value->var->is_nameless = var->is_nameless;
        know(s, var, (Knowledge){.value = value});
        return ir_copy_expr(cx, value, NULL);
    }
    know(s, var,
         (Knowledge){.definition = is_made ? value : NULL,
                     .lengths = is_made ? lengths_of(s, value) : NO_EXPRS,
                     .is_packed = is_packed});
    return ir_copy_expr(cx, place, NULL);
}

static bool have_same_lengths(Shaper *s, Exprs some, Exprs others) {
    Block *out = s->out;
    bool are_same = some.count && others.count;
    s->out = NULL;
    for (int i = 0; are_same && i < some.count; i++)
        are_same = assume_equal(s, simplified(s, some.items[i]), simplified(s, others.items[i]));
    s->out = out;
    return are_same;
}

static void assign_array(Shaper *s, Span span, Var *var, Expr *value) {
    Context *cx = s->cx;
    if (is_stable_var(s, var)) {
        define_array(s, span, var, value);
        return;
    }
    Expr *copy = define_array(s, span, ir_new_var(cx, var->name, var->type), value);
    ir_assign(cx, s->out, span, ir_var(cx, var), copy);
    Exprs lengths = lengths_of(s, copy);
    const Knowledge *expected = map_get_at(&s->expected, var);
    if (expected && !have_same_lengths(s, expected->lengths, lengths)) map_set_at(&cx->arena, &s->misjudged, var, var);
    know(s, var, (Knowledge){.value = copy, .lengths = lengths});
}

static void shape_assignment(Shaper *s, Stmt *stmt) {
    Context *cx = s->cx;
    Expr *place = stmt->exprs.items[0], *value = simplified(s, LAST(stmt->exprs));
    Var *var = ir_place_var(place);
    if (var && var->type->kind == TYPE_ARRAY && !var->addressed) {
        assign_array(s, stmt->span, var, value);
        return;
    }
    stmt->exprs = EXPRS(cx, var ? place : simplified(s, place), value);
    PUSH(&cx->arena, *s->out, stmt);
    if (!var || place->kind != EXPR_VAR || !is_stable_var(s, var) || !is_integer(var->type)) return;
    if (is_stable(s, value) && (!value->args.count || (is_of_arguments(s, value) && ir_size(value) <= LARGEST_LENGTH)))
        know(s, var, (Knowledge){.value = value});
    else if (is_stable(s, value) || (ir_means(value, MEANS_POSITION) && is_stable(s, ARG(value, 0))))
        know(s, var, (Knowledge){.definition = value});
}

// Drops from a test for an error each `a != b` that can be assumed false, and lists the others in `tested`.
static Expr *without_assumed(Shaper *s, Expr *test, Exprs *tested) {
    if (test->kind != EXPR_BINARY) return test;
    if (test->op == OP_OR) {
        Expr *left = without_assumed(s, ARG(test, 0), tested);
        return ir_binary(s->cx, OP_OR, left, without_assumed(s, ARG(test, 1), tested));
    }
    if (test->op != OP_NE || ARG(test, 0)->type != T_I64 || ARG(test, 1)->type != T_I64) return test;
    if (s->loops && assume_equal(s, ARG(test, 0), ARG(test, 1))) return ir_int(s->cx, T_BOOL, false);
    PUSH(&s->cx->arena, *tested, test);
    return test;
}

static Vars rebound_arrays(Shaper *s, Stmt *stmt) {
    Vars arrays = {0};
    EACH(entry, ir_assigned_vars(s->cx, ir_block_of(&stmt)).entries)
        if (((Var *)entry.value)->type->kind == TYPE_ARRAY && !is_stable_var(s, entry.value))
            PUSH(&s->cx->arena, arrays, entry.value);
    return arrays;
}

static Exprs present_lengths(const Shaper *s, const Var *array) {
    const Knowledge *known = map_get_at(&s->known, array);
    return known ? known->lengths : NO_EXPRS;
}

static void shape_branches(Shaper *s, Stmt *stmt) {
    Context *cx = s->cx;
    Block *out = s->out;
    Exprs tested = {0};
    Expr *test = simplified(s, stmt->exprs.items[0]);
    if (stmt->body.count == 1 && stmt->body.items[0]->kind == STMT_FAIL && !stmt->orelse.count)
        test = without_assumed(s, test, &tested);
    if (test->kind == EXPR_CONST) {
        shape_block(s, out, test->integer ? stmt->body : stmt->orelse);
        return;
    }

    Vars arrays = rebound_arrays(s, stmt);
    Exprs *ends = NEW_ARRAY(&cx->arena, Exprs, 2 * arrays.count);
    Block shaped[2] = {0};
    s->branches++;
    for (int side = 0; side < 2; side++) {
        Mark mark = mark_of(s);
        shape_block(s, &shaped[side], side ? stmt->orelse : stmt->body);
        EACH(array, arrays) ends[2 * array_index + side] = present_lengths(s, array);
        forget_since(s, mark);
    }
    *stmt = (Stmt){STMT_IF, stmt->span, EXPRS(cx, test), shaped[0], shaped[1]};
    PUSH(&cx->arena, *out, stmt);

    Map inner = arrays.count ? ir_assigned_vars(cx, ir_block_of(&stmt)) : (Map){0};
    EACH(array, arrays) {
        Exprs one = ends[2 * array_index + !ir_falls_through(stmt->body)],
              other = ends[2 * array_index + ir_falls_through(stmt->orelse)];
        bool is_kept = true;
        EACH(length, one) is_kept &= !mentions_any(length, &inner);
        know(s, array, (Knowledge){.lengths = is_kept && have_same_lengths(s, one, other) ? one : NO_EXPRS});
    }
    s->branches--;
    EACH(each, tested) learn_equal(s, ARG(each, 0), ARG(each, 1));
}

typedef struct {
    Shaper *s;
    bool is_found;
} Search;

static bool is_small_and_made(Shaper *s, const Expr *array) {
    const Knowledge *known = knowledge_of(s, array);
    if (!known) return false;
    if (known->value) return is_small_and_made(s, known->value);
    if (known->definition && !ir_means(known->definition, MEANS_ALLOCATE))
        return is_small_and_made(s, ARG(known->definition, 0));
    return known->lengths.count && constant_size(known->lengths) >= 0 && constant_size(known->lengths) <= SMALL_ARRAY;
}

static bool find_small_array(Expr *expr, void *data) {
    Search *search = data;
    if (ir_means(expr, MEANS_ALLOCATE))
        search->is_found |= constant_size(expr->args) >= 0 && constant_size(expr->args) <= SMALL_ARRAY;
    if (expr->kind == EXPR_ELEMENT || expr->kind == EXPR_VIEW)
        search->is_found |= is_small_and_made(search->s, ARG(expr, 0));
    return true;
}

static bool find_long_array_loop(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_FOR && stmt->loop.is_array_op &&
                      (constant_trips(stmt) < 0 || constant_trips(stmt) > SMALL_ARRAY);
    return true;
}

// A loop is written out if it is short and may let a small array become variables.
static bool should_unroll(Shaper *s, Stmt *loop) {
    int64_t trips = constant_trips(loop);
    if (s->round != UNROLL_SMALL || trips < 0 || s->unrolled > MOST_UNROLLED_STATEMENTS ||
        (loop->loop.parallel && !loop->loop.is_array_op))
        return false;
    bool holds_long_loop = false;
    ir_visit_stmts(loop->body, find_long_array_loop, &holds_long_loop);
    if (holds_long_loop || ir_escapes_by(loop->body, STMT_BREAK) || ir_escapes_by(loop->body, STMT_CONTINUE))
        return false;
    if (loop->loop.is_array_op) {
        int64_t size = constant_size(lengths_of_loops(s->cx, array_loops(s->cx, loop).loops));
        return trips <= SMALL_AXIS || (size >= 0 && size <= (s->loops ? SMALL_ARRAY : SMALL_AXIS * SMALL_AXIS));
    }
    Search search = {s};
    ir_visit_exprs(loop->body, find_small_array, &search);
    return search.is_found && trips <= SHORT_LOOP && !ir_has(loop->body, STMT_WHILE);
}

static void unroll(Shaper *s, Stmt *loop) {
    Context *cx = s->cx;
    Map inside = count_mentions(cx, loop->body), assigned = ir_assigned_vars(cx, loop->body);
    Vars own = {0};
    EACH(entry, assigned.entries) {
        Var *var = entry.value;
        if (count_of(&s->mentions, var) <= count_of(&inside, var))
            PUSH(&cx->arena, own, var);
        else
            map_set_at(&cx->arena, &s->unstable, var, var);
    }
    for (int64_t trip = 0; trip < constant_trips(loop) && ir_falls_through(*s->out); trip++) {
        Map renamed = {0};
        EACH(var, own) {
            Var *copy = ir_rename(cx, &renamed, var);
            map_set_at(&cx->arena, &s->mentions, copy, map_get_at(&s->mentions, var));
            if (map_get_at(&s->unstable, var)) map_set_at(&cx->arena, &s->unstable, copy, copy);
        }
        map_set_at(&cx->arena, &renamed, loop->loop.counter,
                   ir_int(cx, T_I64, LOOP_START(loop)->integer + trip * LOOP_STEP(loop)->integer));
        s->unrolled += loop->body.count;
        shape_block(s, s->out, ir_copy_block(cx, loop->body, &renamed));
    }
}

// Reads the body once, and says whether each of the arrays has kept the lengths that are expected of it.
static bool shape_body(Shaper *s, Stmt *loop, Vars arrays, Stmt *shaped) {
    Mark mark = mark_of(s);
    *shaped = *loop;
    shaped->body = (Block){0};
    EACH(array, arrays) {
        const Knowledge *expected = map_get_at(&s->expected, array);
        know(s, array, (Knowledge){.lengths = expected ? expected->lengths : NO_EXPRS});
    }
    if (loop->kind == STMT_WHILE) {
        s->out = NULL;
        shaped->exprs = EXPRS(s->cx, simplified(s, loop->exprs.items[0]));
    } else if (LOOP_STEP(loop)->kind == EXPR_CONST && LOOP_STEP(loop)->integer > 0 && is_stable(s, LOOP_START(loop))) {
        know(s, loop->loop.counter,
             (Knowledge){.first = LOOP_START(loop), .stop = is_stable(s, LOOP_STOP(loop)) ? LOOP_STOP(loop) : NULL});
    }
    s->loops++;
    s->pranges += is_prange(loop);
    shape_block(s, &shaped->body, arrays.count ? ir_copy_block(s->cx, loop->body, NULL) : loop->body);
    s->pranges -= is_prange(loop);
    s->loops--;
    forget_since(s, mark);

    bool is_right = true;
    EACH(array, arrays) {
        if (!map_get_at(&s->misjudged, array) || !map_get_at(&s->expected, array)) continue;
        map_set_at(&s->cx->arena, &s->expected, array, NULL);
        is_right = false;
    }
    return is_right;
}

static void shape_loop(Shaper *s, Stmt *loop) {
    Context *cx = s->cx;
    Fuser *f = s->f;
    Block *out = s->out;
    if (loop->kind == STMT_FOR) {
        loop->exprs = ir_exprs(cx, loop->exprs.count, loop->exprs.items);
        EACH(bound, loop->exprs) loop->exprs.items[bound_index] = simplified(s, bound);
        if (should_unroll(s, loop)) {
            unroll(s, loop);
            return;
        }
    }

    Vars arrays = rebound_arrays(s, loop);
    Knowledge **outer = NEW_ARRAY(&cx->arena, Knowledge *, arrays.count);
    EACH(array, arrays) {
        outer[array_index] = map_get_at(&s->expected, array);
        bool is_expected = present_lengths(s, array).count && !map_get_at(&s->misjudged, array);
        map_set_at(&cx->arena, &s->expected, array, is_expected ? map_get_at(&s->known, array) : NULL);
    }
    Stmt *shaped = NEW(&cx->arena, Stmt);
    int equalities = f->equalities.count;
    Expr *unless = f->assumed ? f->assumed->unless : NULL;
    while (!shape_body(s, loop, arrays, shaped)) {
        f->equalities.count = equalities;
        if (f->assumed) f->assumed->unless = unless;
    }
    PUSH(&cx->arena, *out, shaped);

    EACH(array, arrays) {
        const Knowledge *expected = map_get_at(&s->expected, array);
        know(s, array, (Knowledge){.lengths = expected ? expected->lengths : NO_EXPRS});
        if (outer[array_index] && !expected) map_set_at(&cx->arena, &s->misjudged, array, array);
        map_set_at(&cx->arena, &s->expected, array, outer[array_index]);
    }
}

static void shape_block(Shaper *s, Block *out, Block block) {
    EACH(stmt, block) {
        if (out->count && LAST(*out)->kind == STMT_FAIL) break;
        guard_stack(s->cx, stmt->span);
        s->out = out;
        if (stmt->kind == STMT_ASSIGN) {
            shape_assignment(s, stmt);
        } else if (stmt->kind == STMT_IF) {
            shape_branches(s, stmt);
        } else if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) {
            shape_loop(s, stmt);
        } else {
            int places = stmt->kind == STMT_ASM ? stmt->assembly.outputs : stmt->kind == STMT_DECLARE;
            stmt->exprs = ir_exprs(s->cx, stmt->exprs.count, stmt->exprs.items);
            for (int i = places; i < stmt->exprs.count; i++) stmt->exprs.items[i] = simplified(s, stmt->exprs.items[i]);
            PUSH(&s->cx->arena, *out, stmt);
        }
    }
    s->out = out;
}

void simplify_shapes(Fuser *f, ShapeRound round) {
    Context *cx = f->cx;
    Function *function = f->function;
    Shaper s = {.f = f, .cx = cx, .round = round, .mentions = count_mentions(cx, function->body)};
    Map assignments = count_assignments(cx, function->body);
    EACH(entry, assignments.entries)
        if (count_of(&assignments, entry.key) > 1) map_set_at(&cx->arena, &s.unstable, entry.key, (void *)entry.key);
    EACH(param, function->params) {
        map_set_at(&cx->arena, &s.mentions, param, (void *)(count_of(&s.mentions, param) + 1));
        if (count_of(&assignments, param)) map_set_at(&cx->arena, &s.unstable, param, param);
        Exprs lengths = {0};
        for (int axis = 0; param->type->kind == TYPE_ARRAY && axis < param->type->length; axis++) {
            int given = param->facts.lengths[axis];
            PUSH(&cx->arena, lengths, given ? ir_i64(cx, given) : ir_shape(cx, ir_var(cx, param), axis));
        }
        if (lengths.count && is_stable_var(&s, param)) know(&s, param, (Knowledge){.lengths = lengths});
    }
    Block body = {0};
    shape_block(&s, &body, function->body);
    function->body = body;
    drop_dead_arrays(f);
}
