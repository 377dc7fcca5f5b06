// Redirects a loop's updates of an array to a private copy, and merges copies into the array.
//
//     atomic_add(ref(h[0, k]), 1)      becomes      if is_private: h_own[0, k] += 1
//                                                   else: atomic_add(ref(h[0, k]), 1)
//
// `h_own` has the shape of `h`, so every check and negative index means what it did. Its first stride is 0 here, so it
// takes the memory of one row. An array of atomics is merged by atomics, since other calls may be updating it too.
#include "lower/privates.h"

static Target find_target(Context *cx, Stmt *loop, Private private) {
    Target target = {private};
    Map changing = ir_assigned_vars(cx, ir_block_of(&loop));
    bool is_first = true;
    EACH(element, find_elements(cx, loop->body)) {
        if (ARG(element, 0)->kind != EXPR_VAR || ARG(element, 0)->var != private.array) continue;
        for (int axis = 0; axis < private.array->type->length; axis++) {
            Expr *index = ARG(element, axis + 1), **fixed = &target.fixed[axis];
            if (is_first && is_invariant(index, &changing) && !ir_has_check(index))
                *fixed = ir_copy_expr(cx, index, NULL);
            if (*fixed && !ir_same(*fixed, index)) *fixed = NULL;
        }
        is_first = false;
    }
    return target;
}

Targets find_targets(Context *cx, Block *out, Stmt *loop) {
    Targets targets = {.elements = ir_i64(cx, 0), .bytes = ir_i64(cx, 0)};
    Expr *is_valid = ir_int(cx, T_BOOL, true);
    EACH(private, loop->loop.privates) {
        Target target = find_target(cx, loop, private);
        Expr *size = ir_i64(cx, 1);
        for (int axis = 0; axis < private.array->type->length; axis++) {
            Expr *length = ir_shape(cx, ir_var(cx, private.array), axis);
            if (target.fixed[axis])
                is_valid = ir_and(cx, is_valid, ir_is_inside(cx, target.fixed[axis], length));
            else
                size = ir_binary(cx, OP_MUL, size, length);
        }
        target.size = ir_let(cx, out, loop->span, arena_format(&cx->arena, "%s_size", private.array->name), size);
        target.size->var->bounded = true;
        target.size->var->bounds = (Interval){0, NDT_LONGEST_AXIS};
        Expr *bytes = ir_binary(cx, OP_MUL, target.size, ir_i64(cx, type_size(private.array->type->element)));
        targets.elements = ir_binary(cx, OP_ADD, targets.elements, target.size);
        targets.bytes = ir_binary(cx, OP_ADD, targets.bytes, bytes);
        *(private.is_atomic ? &targets.has_atomic : &targets.has_plain) = true;
        PUSH(&cx->arena, targets.all, target);
    }
    targets.bytes = ir_select(cx, is_valid, targets.bytes, ir_i64(cx, 0));
    return targets;
}

Expr *private_view(Context *cx, const Target *target, Expr *data, Expr *spacing) {
    const Type *type = target->private.array->type, *list = type_buffer(cx, T_I64, type->length);
    Exprs shape = {0}, strides = {0};
    for (int axis = 0; axis < type->length; axis++) {
        PUSH(&cx->arena, shape, ir_shape(cx, ir_var(cx, target->private.array), axis));
        PUSH(&cx->arena, strides, ir_i64(cx, 0));
    }
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        if (target->fixed[axis]) continue;
        strides.items[axis] = spacing;
        spacing = ir_binary(cx, OP_MUL, spacing, shape.items[axis]);
    }
    return ir_expr(cx, EXPR_MAKE, type,
                   EXPRS(cx, data, ir_expr(cx, EXPR_MAKE, list, shape), ir_expr(cx, EXPR_MAKE, list, strides)));
}

typedef struct {
    Context *cx;
    const Target *target;
    Map renamed;
    Expr *is_private;
    bool stays_atomic;
} Redirection;

static void redirect_atomic(Stmt *stmt, Block *out, void *data) {
    const Redirection *r = data;
    Context *cx = r->cx;
    Combiner how;
    const Expr *place = atomic_update_place(stmt, &how);
    if (!place || ARG(place, 0)->kind != EXPR_VAR || ARG(place, 0)->var != r->target->private.array) {
        PUSH(&cx->arena, *out, stmt);
        return;
    }

    // What both forms need is worked out once, unless it is a name or a fixed index.
    Expr *given = stmt->exprs.items[0] = ir_copy_expr(cx, stmt->exprs.items[0], NULL), *element = ARG(ARG(given, 0), 0);
    for (int axis = 0; axis + 1 < element->args.count; axis++)
        if (!r->target->fixed[axis] && ir_size(ARG(element, axis + 1)) > 2)
            ARG(element, axis + 1) = bounded_let(cx, out, stmt->span, "index", ARG(element, axis + 1));
    if (ARG(given, 1)->args.count) ARG(given, 1) = ir_let(cx, out, stmt->span, "operand", ARG(given, 1));

    Stmt *choice = ir_if(cx, out, stmt->span, r->is_private);
    PUSH(&cx->arena, choice->orelse, stmt);
    Expr *call = ir_copy_expr(cx, stmt->exprs.items[0], &r->renamed), *own = ARG(ARG(call, 0), 0);
    // A GPU has no 64-bit addition in shared memory, and would loop on a compare-and-swap.
    if (r->stays_atomic && ir_means(call, MEANS_ATOMIC_ADD) && is_integer(own->type) && type_bits(own->type) == 64)
        call = ir_support_call(cx, "ndt_add_in_halves", T_VOID, call->intrinsic->effects,
                               EXPRS(cx, ARG(call, 0), ir_cast(cx, T_U64, ARG(call, 1))));
    if (r->stays_atomic)
        ir_add(cx, &choice->body, STMT_EVAL, stmt->span, EXPRS(cx, call));
    else
        ir_assign(cx, &choice->body, stmt->span, own, combiner_apply(cx, how, own, ARG(call, 1)));
}

Block update_copy(Context *cx, Block block, const Target *target, Expr *own, Expr *is_private, bool stays_atomic) {
    Redirection r = {cx, target, .is_private = is_private, .stays_atomic = stays_atomic};
    map_set_at(&cx->arena, &r.renamed, target->private.array, own);
    return target->private.is_atomic ? ir_rewrite(cx, block, redirect_atomic, &r)
                                     : ir_copy_block(cx, block, &r.renamed);
}

// A sum of floats starts at -0.0, which only its bits tell from 0.0.
static Expr *differs(Context *cx, Expr *value, Expr *identity) {
    if (!is_float(value->type)) return ir_binary(cx, OP_NE, value, identity);
    const char *name = arena_format(&cx->arena, "ndt_bits_%s", value->type->name);
    const Type *word = value->type == T_F32 ? T_U32 : T_U64;
    return ir_binary(cx, OP_NE, ir_support_call(cx, name, word, 0, EXPRS(cx, value)),
                     ir_support_call(cx, name, word, 0, EXPRS(cx, identity)));
}

void merge_element(Context *cx, Block *out, Span span, const Target *target, Expr *position, Expr *value) {
    Private private = target->private;
    const Type *type = private.array->type;
    out = &ir_if(cx, out, span, differs(cx, value, combiner_identity(cx, private.how, type->element)))->body;

    int outermost = 0, rank = (int)type->length;
    while (outermost < rank && target->fixed[outermost]) outermost++;
    Exprs args = EXPRS(cx, ir_var(cx, private.array));
    for (int axis = 0; axis < rank; axis++) PUSH(&cx->arena, args, target->fixed[axis]);
    for (int axis = rank - 1; axis >= outermost; axis--) {
        if (args.items[axis + 1]) continue;
        Expr *length = ir_shape(cx, args.items[0], axis);
        args.items[axis + 1] = axis == outermost ? position : ir_binary(cx, OP_MOD, position, length);
        position = ir_binary(cx, OP_FLOORDIV, position, length);
    }

    Expr *place = ir_copy_expr(cx, ir_expr(cx, EXPR_ELEMENT, type->element, args), NULL);
    if (!private.is_atomic) {
        ir_assign(cx, out, span, place, combiner_apply(cx, private.how, place, value));
        return;
    }
    Expr *call =
        ir_intrinsic(cx, native_atomic(private.how, place->type), place->type, EXPRS(cx, ir_address(cx, place), value));
    ir_add(cx, out, STMT_EVAL, span, EXPRS(cx, call));
}

const char *target_names(Context *cx, const Targets *targets) {
    Text names = {&cx->arena};
    EACH(target, targets->all) text_format(&names, "%s'%s'", target_index ? " and " : "", target.private.array->name);
    return text_string(&names);
}
