// Checks places, which are what can be stored to or given to ref(): elements, and the fields and lanes of variables and
// of elements. It refuses a store to anything const or immutable.
#include "check/checker.h"

// Returns the name that a chain of attributes and subscripts starts from, or NULL.
static const AstExpr *root_name(const AstExpr *expr) {
    while (expr->kind == AST_ATTRIBUTE || expr->kind == AST_SUBSCRIPT) expr = expr->args.items[0];
    return expr->kind == AST_NAME ? expr : NULL;
}

static Local *root_local(Checker *c, const Expr *place) {
    const Var *var = ir_place_var(place);
    Local *local = var ? find_local(c, var->name) : NULL;
    return local && local->var == var ? local : NULL;
}

static bool has_storage(Checker *c, const Expr *place) {
    const Expr *root = ir_place_root(place);
    return root->kind == EXPR_VAR ? root_local(c, place) || type_is_mutable(root->type) : ir_is_stored(root);
}

static void require_mutable(Checker *c, Span span, const Expr *place) {
    const Type *owner = place->kind == EXPR_FIELD ? ARG(place, 0)->type : NULL;
    if (!owner || owner == T_DIM3 || has_trait(owner, TRAIT_MUTABLE)) return;
    if (owner->kind != TYPE_TUPLE) fail_at(c->cx, span, "this cannot be assigned to: an array's layout is fixed");
    const char *help = "._replace gives a changed copy, and a @dataclass can change";
    if (is_complex(owner))
        help = "assign a whole number, as in z = complex(x, z.imag)";
    else if (!owner->record)
        help = "assign a whole new tuple";
    else if (has_trait(owner, TRAIT_DATACLASS))
        help = "dataclasses.replace gives a changed copy";
    fail_with_help(c->cx, span, help, "this cannot be assigned to: %s does not change", owner->name);
}

// Records a change to a dataclass's field. An alias may see it, so a call of this function has to keep its place in the
// order of evaluation.
static void note_change(Checker *c, const Expr *place) {
    if (place->kind != EXPR_FIELD || !type_is_mutable(ir_place_root(place)->type) || c->is_library) return;
    c->unit->program->changes_fields = true;
    c->function->effects |= EFFECT_CHANGES;
}

Expr *as_place(Checker *c, const AstExpr *expr, Operand operand) {
    const AstExpr *name = root_name(expr);
    const Local *named = name ? find_local(c, name->text) : NULL;
    if (named && named->is_const && named->type && named->type->kind != TYPE_ARRAY)
        fail_at(c->cx, expr->span, "'%s' is const, so it cannot be written to", named->name);

    Expr *place = operand.kind == OPERAND_EXPR ? operand.expr : NULL;

    // A dataclass that a call or a choice gives is put in a variable, so that its field can be stored to.
    Expr *object = place && place->kind == EXPR_FIELD ? ir_place_root(place) : NULL;
    if (object && type_is_mutable(object->type) && !ir_is_stored(object)) {
        Expr *value = ir_copy_expr(c->cx, object, NULL);
        *object = *ir_let(c->cx, c->out, expr->span, "held", value);
    }

    if (place && place->kind == EXPR_CAST && expr->kind == AST_ATTRIBUTE) place = ARG(place, 0); // a dim3's extent
    bool is_unfit = !place || place->kind == EXPR_VAR || !has_storage(c, place);
    if (is_unfit && expr->kind == AST_ATTRIBUTE && is_one_of(expr->text, "shape real imag T"))
        fail_with_help(c->cx, expr->span,
                       same_text(expr->text, "shape") ? "write a = a.reshape(...)"
                                                      : "assign the whole value, as in a[:] = ...",
                       "'.%s' cannot be assigned to in a kernel", expr->text);
    if (is_unfit)
        fail_at(c->cx, expr->span, "this cannot be assigned to: tuples and compile-time values do not change");
    require_mutable(c, expr->span, place);
    note_change(c, place);
    return place;
}

void refuse_const_target(Checker *c, Span span, const Expr *pointer, const char *writer) {
    const Expr *base = pointer->kind == EXPR_CAST ? ARG(pointer, 0) : pointer;
    const Local *local = base->kind == EXPR_VAR ? find_local(c, base->var->name) : NULL;
    if (local && local->is_const && base->type->kind != TYPE_ARRAY)
        fail_at(c->cx, base->span.source ? base->span : span, "'%s' is const, but '%s' writes to it", local->name,
                writer);
}

static Expr *pin_place(Checker *c, Expr *place) {
    if (place->kind == EXPR_VAR) return place;
    Expr *pinned = ir_copy_expr(c->cx, place, NULL);
    EACH(arg, place->args) {
        if (!arg_index && ir_place_root(place) != place)
            ARG(pinned, 0) = pin_place(c, arg);
        else if (arg->kind != EXPR_CONST)
            ARG(pinned, arg_index) = pin(c, expr_operand(arg, place->span)).expr;
    }
    return pinned;
}

// A field stays that of the same dataclass, even if another is put in that one's place.
Expr *pin_target(Checker *c, Expr *place, Block before) {
    Expr *object = place->kind == EXPR_FIELD ? ARG(place, 0) : NULL;
    if (!object || !has_trait(object->type, TRAIT_MUTABLE)) return pin_place(c, place);

    Map assigned = ir_assigned_vars(c->cx, before);
    bool may_be_replaced = (ir_place_var(object) && map_get_at(&assigned, ir_place_var(object))) ||
                           (object->kind != EXPR_VAR && ir_block_effects(before) & (EFFECT_WRITES | EFFECT_CHANGES));
    if (!may_be_replaced) return pin_place(c, place);

    Expr *pinned = ir_copy_expr(c->cx, place, NULL);
    ARG(pinned, 0) = ir_let(c->cx, c->out, place->span, "held", object);
    return pinned;
}

void store_to(Checker *c, Span span, Expr *place, Operand value) {
    widen_list(c, place, value);
    ir_assign(c->cx, c->out, span, place,
              (place->kind == EXPR_FIELD ? convert : convert_element)(c, value, place->type));
    Local *local = root_local(c, place);
    if (local) local->unread_store = span;
}

// A vector is copied where Python would share it. A change that nothing reads was meant for the original.
void refuse_lost_store(Checker *c, Local *local) {
    Span span = local->unread_store;
    local->unread_store = NO_SPAN;
    if (span.source && local->is_copy)
        fail_with_help(c->cx, span, "return it, or store it back",
                       "this change would be lost: a vector is passed and assigned by value, so '%s' is a copy",
                       local->name);
}

Operand check_ref(Checker *c, const AstExpr *call) {
    const AstExpr *target = call->args.count == 2 ? call->args.items[1] : NULL;
    Operand place =
        target && root_name(target) ? check_expr(c, target, NULL) : constant_operand(value_none(), call->span);
    const Type *type = place.kind == OPERAND_EXPR ? place.expr->type : T_VOID;
    if (type != T_VOID && place.expr->kind == EXPR_LANE)
        fail_at(c->cx, call->span, "ref() cannot take a lane, which has no address");
    if (!type_is_storable(type) || !has_storage(c, place.expr) ||
        (place.expr->kind == EXPR_FIELD && ARG(place.expr, 0)->type->kind == TYPE_ARRAY))
        fail_at(c->cx, call->span,
                "ref() takes one element, field or variable that is not const, holding a number, struct, vector or "
                "pointer");

    note_change(c, place.expr);
    Expr *address = ir_address(c->cx, place.expr);
    if (type == T_TENSOR_MAP) // a __global__ function's TensorMap is const, so that is cast away
        address = ir_cast(c->cx, address->type, ir_cast(c->cx, type_pointer(c->cx, T_VOID), address));
    return expr_operand(address, call->span);
}
