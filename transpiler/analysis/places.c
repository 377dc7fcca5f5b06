// Follows arrays, views and pointers back to their roots, and notes the accesses through them.
//
//     row = a[2 * i, 1:]      `row` is a view of the root `a` that starts at (2*i, 1), and
//     row[j] = 0              this is a store to `a` at (2*i, 1 + j).
#include "analysis/ends.h"
#include "analysis/tracer.h"

enum { MOST_ALTERNATIVES = 4 };

Root *new_root(Tracer *t, const char *name, const Type *type) {
    Root *root = NEW(&t->cx->arena, Root);
    *root = (Root){
        .name = name, .rank = type->kind == TYPE_ARRAY ? (int)type->length : 1, .depth = t->depth, .is_written = true};
    return root;
}

static View *copy_view(Tracer *t, const View *view) {
    View *copy = NEW(&t->cx->arena, View);
    *copy = *view;
    return copy;
}

View *whole_view(Tracer *t, Root *root, const Type *type) {
    const Type *element = type->kind >= TYPE_POINTER && type->kind <= TYPE_BUFFER ? type->element : type;
    View *view = NEW(&t->cx->arena, View);
    *view = (View){{root, .size = type_size(element)}, type->kind == TYPE_ARRAY ? root->rank : 0};
    for (int axis = 0; axis < view->rank; axis++) {
        view->axes[axis].source = axis;
        view->axes[axis].step = form_of_int(t->algebra, 1);
        view->axes[axis].count = unknown_form(t->algebra, any_variance(t));
        form_atom(view->axes[axis].count)->is_length = true;
        form_atom(view->axes[axis].count)->sign = SIGN_NATURAL;
    }
    return view;
}

static Variance location_variance(const Location *at) {
    Variance variance = {0};
    for (int axis = 0; axis <= at->root->rank; axis++)
        variance = variance_join(variance, form_variance(at->subscripts[axis]));
    return variance;
}

const Symbol *view_symbol(Tracer *t, const View *view) {
    Symbol *symbol = NEW(&t->cx->arena, Symbol);
    *symbol = (Symbol){SYMBOL_VIEW, .view = view};
    for (; view; view = view->other)
        symbol->variance = variance_join(
            symbol->variance, variance_join(location_variance(&view->first), condition_variance(view->when)));
    return symbol;
}

Form length_in(Tracer *t, const View *view, int axis) {
    if (!view->other) return view->axes[axis].count;
    return form_choice(t->algebra, view->when, view->axes[axis].count, length_in(t, view->other, axis));
}

// Copies a view with all its alternatives, so that the caller can change them in place.
static View *copy_alternatives(Tracer *t, const View *view) {
    View *copy = copy_view(t, view);
    if (view->other) copy->other = copy_alternatives(t, view->other);
    return copy;
}

#define EACH_ALTERNATIVE(each, view) for (View * (each) = (view); each; (each) = (View *)(each)->other)

const View *blurred_view(Tracer *t, const Type *type, const View *const *views, int count) {
    Root *root = new_root(t, "", type);
    for (int i = 0; i < count; i++)
        for (const View *each = views[i]; each; each = each->other) {
            const Root *other = each->first.root;
            if (!*root->name) root->name = other->name;
            if (other->depth < root->depth) root->depth = other->depth;
            root->params |= other->params;
        }
    View *view = whole_view(t, root, type);
    view->first.subscripts[root->rank] = unknown_form(t->algebra, any_variance(t));
    return view;
}

const View *choose_view(Tracer *t, const Type *type, const Condition *test, const View *if_true, const View *if_false) {
    int count = 0;
    for (int side = 0; side < 2; side++)
        for (const View *each = side ? if_false : if_true; each; each = each->other) count++;
    t->algebra->may_miss_aliases |= count > MOST_ALTERNATIVES;
    if (count > MOST_ALTERNATIVES) return blurred_view(t, type, (const View *[]){if_true, if_false}, 2);
    View *chosen = copy_alternatives(t, if_true), *last = chosen;
    EACH_ALTERNATIVE(each, chosen) {
        each->when = condition_and(t->algebra, test, each->when);
        last = each;
    }
    last->other = if_false;
    return chosen;
}

// Moves the view's first element along an axis, by that many of the axis's steps.
static void advance(Tracer *t, View *view, int axis, Form steps) {
    Form *subscript = &view->first.subscripts[view->axes[axis].source];
    *subscript = form_add(t->algebra, *subscript, form_multiply(t->algebra, steps, view->axes[axis].step));
}

static void require_within(Tracer *t, View *view, Form position, Form length) {
    Algebra *algebra = t->algebra;
    if (!t->prange) return;
    const Condition *within = condition_and(algebra, condition_compare(algebra, OP_GE, position, (Form){0}),
                                            condition_compare(algebra, OP_LT, position, length));
    view->first.in_bounds = condition_and(algebra, view->first.in_bounds, within);
}

static const View *index_view(Tracer *t, Expr *element) {
    View *view = copy_alternatives(t, symbol_of(t, ARG(element, 0))->view);
    int given = element->args.count - 1;
    for (int axis = 0; axis < given; axis++) {
        Form length = length_in(t, view, axis), position = position_in(t, ARG(element, axis + 1), length);
        EACH_ALTERNATIVE(each, view) {
            advance(t, each, axis, position);
            require_within(t, each, position, each->axes[axis].count);
        }
    }
    EACH_ALTERNATIVE(each, view) {
        each->rank -= given;
        memmove(each->axes, each->axes + given, sizeof *each->axes * (size_t)each->rank);
    }
    return view;
}

static const View *slice_view(Tracer *t, Expr *slice) {
    const View *whole = symbol_of(t, ARG(slice, 0))->view;
    View *view = copy_alternatives(t, whole);
    for (int axis = 0; axis < whole->rank; axis++) {
        Form first = bits_of(t, VIEW_FIRST(slice, axis));
        EACH_ALTERNATIVE(each, view) {
            advance(t, each, axis, first);
            if (!(slice->view.kept >> axis & 1)) require_within(t, each, first, each->axes[axis].count);
        }
    }

    for (int axis = 0; axis < slice->type->length; axis++) {
        bool is_new = ir_view_source(slice, axis) == NEW_AXIS;
        int source = is_new ? 0 : ir_view_source(slice, axis);
        Form count = is_new ? form_of_int(t->algebra, 1) : bits_of(t, VIEW_COUNT(slice, source));
        Form step = is_new ? (Form){0} : bits_of(t, VIEW_STEP(slice, source));
        const View *before = whole;
        EACH_ALTERNATIVE(each, view) {
            each->rank = (int)slice->type->length;
            each->axes[axis].source = before->axes[source].source;
            each->axes[axis].step = form_multiply(t->algebra, before->axes[source].step, step);
            each->axes[axis].count = count;
            before = before->other;
        }
    }
    return view;
}

static void forget_subscript(Tracer *t, View *view, int source) {
    view->first.subscripts[source] = unknown_form(t->algebra, any_variance(t));
    view->first.is_vague = true;
}

const View *anywhere_in(Tracer *t, const View *view) {
    View *copy = copy_alternatives(t, view);
    EACH_ALTERNATIVE(each, copy) {
        Location *first = &each->first;
        first->in_bounds = NULL;
        for (int axis = 0; axis < each->rank; axis++) {
            first->subscripts[each->axes[axis].source] = unknown_form(t->algebra, any_variance(t));
            each->axes[axis].count = unknown_form(t->algebra, any_variance(t));
        }
        if (!each->rank && !first->root->is_local)
            first->subscripts[first->root->rank - 1] = unknown_form(t->algebra, any_variance(t));
    }
    return copy;
}

// An array's address leads to any of its elements.
static const View *data_of(Tracer *t, const View *array) {
    View *view = (View *)anywhere_in(t, array);
    EACH_ALTERNATIVE(each, view) {
        each->first.is_vague = true;
        each->rank = 0;
    }
    return view;
}

// A pointer is taken to move along its root's last axis, which is only a guess where that is an array's.
static const View *offset_view(Tracer *t, Expr *at) {
    View *view = copy_alternatives(t, symbol_of(t, ARG(at, 0))->view);
    Form offset = bits_of(t, ARG(at, 1));
    EACH_ALTERNATIVE(each, view) {
        Location *first = &each->first;
        Form *last = &first->subscripts[first->root->rank - 1];
        if (offset.count && first->offset) forget_subscript(t, each, first->root->rank - 1);
        *last = form_add(t->algebra, *last, offset);
        first->is_vague |= offset.count && first->root->rank > 1;
    }
    return view;
}

static const View *variable_view(Tracer *t, Var *var) {
    View *view = map_get_at(&t->frame->roots, var);
    if (view) return view;
    Root *root = new_root(t, var->name, T_VOID);
    root->is_local = true;
    view = whole_view(t, root, var->type->kind == TYPE_BUFFER ? var->type : type_pointer(t->cx, var->type));
    map_set_at(&t->cx->arena, &t->frame->roots, var, view);
    return view;
}

const View *view_of(Tracer *t, Expr *expr) {
    switch (expr->kind) {
    case EXPR_VAR: return variable_view(t, expr->var);
    case EXPR_ELEMENT: return index_view(t, expr);
    case EXPR_VIEW: return slice_view(t, expr);
    case EXPR_FIELD: return data_of(t, symbol_of(t, ARG(expr, 0))->view);
    case EXPR_ADDRESS: return locate(t, ARG(expr, 0));
    case EXPR_CAST: {
        const View *pointer = symbol_of(t, ARG(expr, 0))->view;
        if (ARG(expr, 0)->type->element == expr->type->element) return pointer;
        View *view = copy_alternatives(t, pointer);
        EACH_ALTERNATIVE(each, view) {
            // Memory that has no type yet takes this one, and is a root of its own from here on.
            if (ARG(expr, 0)->type->element == T_VOID)
                return whole_view(t, new_root(t, each->first.root->name, expr->type), expr->type);
            forget_subscript(t, each, each->first.root->rank - 1);
        }
        return view;
    }
    default: // a local array's initial values
        EACH(arg, expr->args) symbol_of(t, arg);
        return whole_view(t, new_root(t, "", expr->type), expr->type);
    }
}

const View *locate(Tracer *t, Expr *place) {
    if (place->kind == EXPR_VAR) return place->var->addressed ? variable_view(t, place->var) : NULL;
    if (place->kind == EXPR_ELEMENT) return index_view(t, place);
    if (place->kind == EXPR_AT) return offset_view(t, place);
    const View *whole = locate(t, ARG(place, 0));
    const Type *owner = ARG(place, 0)->type;
    if (whole && place->kind == EXPR_LANE) symbol_of(t, ARG(place, 1));
    if (!whole || owner->kind != TYPE_TUPLE) return whole;
    View *view = copy_alternatives(t, whole);
    EACH_ALTERNATIVE(each, view) {
        each->first.offset += type_offset(owner, place->field.index);
        each->first.size = type_size(place->type);
    }
    return view;
}

void record_access(Tracer *t, const View *view, Access details) {
    const Fact *before = t->facts;
    do {
        const Fact *otherwise = t->facts;
        if (view) {
            assume(t, view->when);
            details.at = view->first;
            details.positions = view->first.subscripts;
            for (int axis = 0; t->prange && axis < view->first.root->rank; axis++)
                details.at.subscripts[axis] = counted_from_start(t->algebra, details.positions[axis]);
            view->first.root->stores += details.kind != ACCESS_READ;
        }

        Access *access = t->prange ? NEW(&t->cx->arena, Access) : &details;
        *access = details;
        access->facts = t->facts;
        access->path = t->frame->path;
        access->function = t->frame->function;
        access->innermost = t->innermost;
        access->relaxes = t->relaxes;
        if (!access->span.source) access->span = t->cx->latest;
        for (Prange *prange = t->prange; prange; prange = (Prange *)prange->outer)
            if (!view || view->first.root->depth < prange->depth) PUSH(&t->cx->arena, prange->accesses, access);
        t->facts = otherwise;
        if (view && view->other) assume(t, condition_not(t->algebra, view->when));
    } while (view && (view = view->other));
    t->facts = before;
}

// Two loads from one place give one symbol, if nothing has been stored in its root between them.
const Symbol *load_from(Tracer *t, const View *view, const Expr *place) {
    if (!t->updated || !ir_same(t->updated, place))
        record_access(t, view,
                      (Access){ACCESS_READ, .place = place, .span = place->span,
                               .only_probes = t->probed && ir_same(t->probed, place)});

    const Location *at = &view->first;
    Variance variance = view_symbol(t, view)->variance;
    if (at->root->is_written || view->other) variance.varies = loops_to(t->depth);
    variance.loaded = variance.varies;
    if (at->root->depth) variance.sources |= loops_to(at->root->depth);
    if (view->other || is_float(place->type) || at->is_vague) return unknown_symbol(t, place->type, variance);

    Text key = {&t->cx->arena};
    text_format(&key, "%p %p %d %d %p ", (void *)at->root, (const void *)place->type, (int)at->offset, at->root->stores,
                at->root->is_written ? (void *)t->innermost : NULL);
    for (int axis = 0; axis <= at->root->rank; axis++) add_form_key(&key, at->subscripts[axis]);
    const Symbol *earlier = map_get(&t->loads, key.data);
    const Symbol *loaded = earlier ? earlier : unknown_symbol(t, place->type, variance);
    bool is_lookup = loaded->kind == SYMBOL_INTEGER && at->root->rank == 1 && ir_is_element(place);
    if (!earlier) map_set(&t->cx->arena, &t->loads, key.data, (void *)loaded);

    for (Prange *prange = is_lookup ? t->prange : NULL; prange; prange = (Prange *)prange->outer) {
        if (map_get_at(&prange->looked_up, loaded)) continue;
        map_set_at(&t->cx->arena, &prange->looked_up, loaded, prange);
        PUSH(&t->cx->arena, prange->lookups,
             {at->root, counted_from_start(t->algebra, at->subscripts[0]), at->subscripts[0], loaded->form});
    }
    return loaded;
}
