// Says what a view is of the array that it was made from.
//
//     v = a[1:, ::-1].T        v[i, j] is a[1 + j, last - i], and v is transposed
#include "transform/arrays/lengths.h"

bool is_known_packed(const Shaper *s, const Expr *array) {
    const Knowledge *known = knowledge_of(s, array);
    if (known) return known->is_packed;
    if (array->kind == EXPR_ELEMENT || ir_means(array, MEANS_RESHAPE)) return is_known_packed(s, ARG(array, 0));
    return ir_means(array, MEANS_ALLOCATE);
}

bool is_transposed_view(const Shaper *s, const Expr *matrix) {
    const Expr *view = defined_as(s, matrix);
    if (view->kind != EXPR_VIEW) return false;
    bool swaps = ir_view_source(view, 0) > ir_view_source(view, 1);
    return swaps != (ARG(view, 0)->type->length == 2 && is_transposed_view(s, ARG(view, 0)));
}

bool is_one_of_stack(const Shaper *s, const Expr *array) {
    const Expr *view = defined_as(s, array);
    if (view->kind != EXPR_VIEW) return view->kind == EXPR_ELEMENT;
    return ARG(view, 0)->type->length > view->type->length || is_one_of_stack(s, ARG(view, 0));
}

Expr *as_plain_view(Shaper *s, const Expr *reshape) {
    Context *cx = s->cx;
    Expr *array = ARG(reshape, 0),
         *view =
             ir_expr(cx, EXPR_VIEW, type_array(cx, array->type->element, reshape->args.count - 1), EXPRS(cx, array));
    int rank = 0;
    for (int axis = 0; axis <= array->type->length; axis++) {
        Expr *length = axis < array->type->length ? known_length(s, array, axis) : NULL;
        EACH(arg, length ? EXPRS(cx, ir_i64(cx, 0), length, ir_i64(cx, 1)) : NO_EXPRS)
            PUSH(&cx->arena, view->args, arg);
        if (length && ir_is_int(length, 1)) continue;
        while (rank < view->type->length && ir_is_int(ARG(reshape, 1 + rank), 1)) view->view.sources[rank++] = NEW_AXIS;
        if (!length) break;
        if (rank == view->type->length || !ir_same(length, ARG(reshape, 1 + rank))) return NULL;
        view->view.kept |= (uint8_t)(1 << axis);
        view->view.sources[rank++] = (int8_t)axis;
    }
    return rank == view->type->length ? view : NULL;
}

Expr *first_position(Shaper *s, const Expr *view, int axis) {
    Expr *first = VIEW_FIRST(view, axis);
    const Expr *made = defined_as(s, first);
    if (ir_means(made, MEANS_POSITION) && is_stable(s, ARG(made, 0)) && is_natural(s, ARG(made, 0)))
        return ARG(made, 0);
    if (!ir_means(made, MEANS_SLICE_FIRST) || !is_int(ARG(made, 2))) return first;
    Expr *start = ARG(made, 0), *count = VIEW_COUNT(view, axis);
    if (ARG(made, 2)->integer > 0 && is_natural(s, start)) return start;
    if (!is_int(start) || start->integer >= 0) return first;
    bool is_whole = is_int(count) &&
                    count->integer == (is_int(ARG(made, 1)) ? ARG(made, 1)->integer : 0) - start->integer &&
                    ir_is_int(ARG(made, 2), 1);
    return ARG(made, 2)->integer < 0 || is_whole ? ir_binary(s->cx, OP_ADD, ARG(made, 3), start) : first;
}

Exprs indices_beneath(Shaper *s, const Expr *view, Expr *const *indices) {
    Context *cx = s->cx;
    Exprs beneath = {0};
    int rank = view->args.count ? (int)ARG(view, 0)->type->length : 0;
    if (ir_means(view, MEANS_RESHAPE) && rank == 1) {
        Expr *flat = indices[0];
        for (int axis = 1; axis < view->type->length; axis++)
            flat = ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, flat, ARG(view, 1 + axis)), indices[axis]);
        return EXPRS(cx, flat);
    }
    for (int axis = 0; view->kind == EXPR_VIEW && axis < rank; axis++) {
        Expr *index = first_position(s, view, axis);
        for (int own = 0; own < view->type->length; own++) {
            if (ir_view_source(view, own) != axis) continue;
            Expr *step = VIEW_STEP(view, axis);
            index = ir_is_int(step, -1) ? ir_binary(cx, OP_SUB, index, indices[own])
                                        : ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, indices[own], step), index);
        }
        PUSH(&cx->arena, beneath, index);
    }
    return beneath;
}
