// Checks reads, assignments and declarations of local variables. It infers each local's type from what is assigned to
// it, and tracks definite assignment: a local may be read only where every path has set it.
#include "check/arrays.h"

#include <math.h>

enum { MOST_STATIC_SHARED = 48 << 10, LARGEST_LIST = 512 << 10 };

static size_t flow_words(const Checker *c) {
    return (size_t)c->locals.entries.count / 64 + 1;
}

Flow flow_copy(const Checker *c, Flow flow) {
    Flow copy = {flow.reachable, NEW_ARRAY(c->arena, uint64_t, flow_words(c)), flow.holdings};
    if (flow.assigned) memcpy(copy.assigned, flow.assigned, flow_words(c) * sizeof(uint64_t));
    return copy;
}

Flow flow_join(const Checker *c, Flow a, Flow b) {
    Flow joined = flow_copy(c, a.reachable ? a : b);
    for (size_t i = 0; a.reachable && b.reachable && i < flow_words(c); i++) joined.assigned[i] &= b.assigned[i];
    if (a.reachable && b.reachable) joined.holdings = join_holdings(c, a, b);
    return joined;
}

bool flow_has(Flow flow, const Local *local) {
    return flow.assigned[local->index / 64] >> local->index % 64 & 1;
}

void flow_set(Flow flow, const Local *local, bool assigned) {
    uint64_t *word = &flow.assigned[local->index / 64], bit = (uint64_t)1 << local->index % 64;
    *word = assigned ? *word | bit : *word & ~bit;
}

Local *find_local(const Checker *c, const char *name) {
    Local *local = map_get(&c->locals, name);
    return local && local->stand_in ? local->stand_in : local;
}

static const Type *stored_type(Checker *c, const Local *local) {
    return local->is_passed ? harden(c->cx, local->type) : local->type;
}

static Var *local_var(Checker *c, Local *local) {
    if (!local->var) local->var = ir_new_var(c->cx, local->name, local->type);
    local->var->type = stored_type(c, local);
    local->var->storage = local->storage;
    return local->var;
}

Loop *nearest_prange(Loop *loop) {
    while (loop && !loop->parallel) loop = loop->outer;
    return loop;
}

void start_unset(Checker *c, Local *local, Block *block, Span span) {
    local->is_set =
        ir_let(c->cx, block, span, arena_format(c->arena, "has_%s", local->name), ir_int(c->cx, T_BOOL, false))->var;
    ir_assign(c->cx, block, span, ir_var(c->cx, local_var(c, local)), ir_zero(c->cx, stored_type(c, local)));
}

// A loop may not have run, so what it sets is tested where it is read.
static void require_set(Checker *c, Local *local, Span span) {
    c->changed |= !local->may_be_unset;
    local->may_be_unset = true;
    if (!local->is_set) return;
    ir_fail(c->cx, &ir_if(c->cx, c->out, span, ir_unary(c->cx, OP_NOT, ir_var(c->cx, local->is_set)))->body, span,
            arena_format(c->arena,
                         "UnboundLocalError: cannot access local variable '%s' where it is not associated with a value",
                         local->name),
            NO_EXPRS);
}

Operand read_local(Checker *c, Local *local, const AstExpr *name) {
    if (local->poisoned) unwind(c->cx);
    local->unread_store = NO_SPAN;
    if (local->bound && flow_has(c->flow, local)) return *local->bound;
    bool may_be_set = local->follows_loop && local->type && local->type->kind != TYPE_BUFFER && !local->is_retyped &&
                      !local->is_passed && !c->is_library;
    if (!flow_has(c->flow, local) && may_be_set)
        require_set(c, local, name->span);
    else if (!flow_has(c->flow, local))
        fail_with_help(c->cx, name->span,
                       local->was_private ? "what a prange sets is private to one iteration"
                                          : "give it a value on every path",
                       "'%s' may be read before it is set", local->name);
    Var *var = local->counter ? local->counter : retyped_var(c, local, name->span);
    Operand value = expr_operand(ir_var(c->cx, var ? var : local_var(c, local)), name->span);
    value.is_numpy_number = local->is_numpy_number && !local->counter;
    value.is_from_numpy = local->is_from_numpy && !local->counter;
    return local->is_passed ? with_literals(c, value, local->type) : value;
}

static void set_type(Checker *c, Local *local, const Type *type) {
    c->changed |= local->type && local->type != type;
    local->type = type;
}

// Converts a value to an inferred type. Unlike a declared type, that never refuses a constant for its size.
static Expr *convert_inferred(Checker *c, Operand value, const Type *type) {
    Operands items;
    if (is_number(type)) return as_number(c, value, type);
    if (type->kind != TYPE_TUPLE || value.kind == OPERAND_EXPR || type->record || !operand_items(c, value, &items))
        return convert(c, value, type);
    Exprs members = {0};
    EACH(item, items) PUSH(c->arena, members, convert_inferred(c, item, type->fields.items[item_index].type));
    return ir_expr(c->cx, EXPR_MAKE, type, members);
}

Expr *absorb(Checker *c, Local *local, Operand value) {
    // Only a later read can tell, and only if the file has arrays for the number to meet.
    c->changed |=
        value.is_numpy_number && !local->is_numpy_number && local->bindings > 1 && c->function->effects & EFFECT_ARRAYS;
    local->is_numpy_number |= value.is_numpy_number;
    local->is_from_numpy |= value.is_from_numpy;
    if (local->declared) return convert(c, value, local->declared);

    const Type *type = operand_type(c, value);
    if (!type)
        fail_with_help(c->cx, value.span,
                       "a list has a constant length, as in [0] * 4; np.zeros makes an array of any length",
                       "a variable cannot hold this %s", operand_description(value));
    const Type *mixed = local->assigned ? type_mix(c->cx, local->assigned, type) : type;
    if (!mixed)
        fail_at(c->cx, value.span, "type mismatch: %s is %s elsewhere and %s here, and can have only one type",
                local == &c->result ? "the result" : arena_format(c->arena, "'%s'", local->name), local->assigned->name,
                type->name);

    local->assigned = mixed;
    const Type *widened = local->type ? type_mix(c->cx, local->type, mixed) : NULL;
    set_type(c, local, widened ? widened : mixed);
    local->is_passed |= holds_passed(value) && local->bindings <= 1 && !local->unsteady;
    return convert_inferred(c, value, stored_type(c, local));
}

static void bind_constant(Checker *c, Local *local, Value value) {
    scope_set(c->ev, c->scope, local->name, value);
    flow_set(c->flow, local, true);
}

static void widen_items(Checker *c, Local *local, Operand item) {
    const Type *type = operand_type(c, item),
               *mixed = type && local->item_type ? type_mix(c->cx, local->item_type, type) : type;
    if (mixed) local->item_type = mixed;
}

void widen_list(Checker *c, const Expr *place, Operand value) {
    const Expr *list = place->kind == EXPR_AT ? ARG(place, 0) : place;
    Local *local = list != place && list->kind == EXPR_VAR ? find_local(c, list->var->name) : NULL;
    if (!local || !local->item_type || local->var != list->var) return;
    widen_items(c, local, value);
    c->changed |= harden(c->cx, local->item_type) != place->type;
}

static Operand as_tuple(Checker *c, Operand operand) {
    Operands items;
    if (!is_list(operand) || !operand_items(c, operand, &items)) return operand;
    EACH(item, items) items.items[item_index] = as_tuple(c, item);
    return group_operand(c, OPERAND_TUPLE, items, operand.span);
}

// Makes a local array of a list of numbers, and says whether the list was one.
static bool assign_list(Checker *c, Local *local, Span span, Operand list) {
    Operands items;
    operand_items(c, list, &items);
    EACH(item, items)
        if (!is_real_or_complex(item)) return false;
    if (!items.count) return false;
    if (local->bindings > 1)
        fail_with_help(c->cx, span, "store into its items, or make an array with np.zeros",
                       "the list '%s' is assigned twice", local->name);
    EACH(item, items) widen_items(c, local, item);
    local->type = type_buffer(c->cx, harden(c->cx, local->item_type), items.count);
    if (items.count * type_size(local->type->element) > LARGEST_LIST)
        fail_with_help(c->cx, span, "np.zeros makes an array of any length", "a list can have at most %d KiB",
                       LARGEST_LIST >> 10);
    bool is_zero = all_constant(items);
    EACH(item, items)
        is_zero = is_zero && item.value.kind != VALUE_TUPLE && value_real(item.value) == 0 &&
                  !signbit(value_real(item.value));
    Expr *initial = is_zero ? ir_zero(c->cx, local->type) : convert(c, list, local->type);
    ir_assign(c->cx, c->out, span, ir_var(c->cx, local_var(c, local)), initial)->assign.declares = true;
    flow_set(c->flow, local, true);
    return true;
}

void assign_local(Checker *c, Local *local, Span span, Operand value) {
    if (local->poisoned) unwind(c->cx);
    if (bind_operand(c, local, value) || assign_retyped(c, local, span, value)) return;
    if (is_list(value) && !local->declared && !c->is_library && !c->c_numbers) {
        if (assign_list(c, local, span, value)) return;
        Operand tuple = as_tuple(c, value); // a list of rows or of arrays can only be read
        if (operand_type(c, tuple)) value = tuple;
    }
    if (local->is_const && local->bindings > 1)
        fail_at(c->cx, span, "'%s' is const, so it can be assigned only once", local->name);
    if (is_constant(value) && value.value.kind == VALUE_ITERATOR)
        fail_with_help(c->cx, value.span, "wrap it in tuple(...)", "an iterator cannot be kept for later in a kernel");

    // A name for a type, a function or a table stays a constant.
    if (is_constant(value) && !local->declared && local->bindings == 1 && value.value.kind != VALUE_LIST &&
        !value_is_number(value.value) && (value.value.kind != VALUE_TUPLE || !operand_type(c, value))) {
        bind_constant(c, local, value.value);
        return;
    }

    if (local->declared && local->declared->kind == TYPE_BUFFER)
        fail_at(c->cx, span, "the array '%s' cannot be assigned as a whole", local->name);
    refuse_lost_store(c, local);
    local->is_copy = false;
    Expr *converted = absorb(c, local, value);
    if (local->is_const && converted->kind == EXPR_CONST && is_number(converted->type)) {
        bind_constant(c, local, expr_operand(converted, span).value);
        return;
    }

    ir_assign(c->cx, c->out, span, ir_var(c->cx, local_var(c, local)), converted);
    if (local->is_set) ir_assign(c->cx, c->out, span, ir_var(c->cx, local->is_set), ir_int(c->cx, T_BOOL, true));
    local->var->starts_as_literal |= !local->declared && !c->is_library && !c->c_numbers && holds_literal(value);
    flow_set(c->flow, local, true);
}

static bool is_empty_list(const AstExpr *expr) {
    return expr->kind == AST_LIST && !expr->args.count;
}

// Declares shared memory or a local array where the user wrote it. With `is_set` it also gets its initial value.
static void declare_storage(Checker *c, Local *local, const AstStmt *stmt, bool shared, bool is_set) {
    const AstExpr *value = stmt->assign.value;
    if (local->bindings > 1 && local->type->kind == TYPE_BUFFER)
        fail_at(c->cx, stmt->span, "the array '%s' is declared or assigned twice", local->name);
    if (shared && !local->var && local->type->kind == TYPE_BUFFER)
        c->shared_bytes += local->type->length * type_size(local->type->element);
    if (shared && c->shared_bytes > MOST_STATIC_SHARED)
        fail_with_help(c->cx, stmt->span, "use a smaller tile",
                       "this makes %lld bytes of shared memory, and CUDA allows a kernel to declare %d",
                       (long long)c->shared_bytes, MOST_STATIC_SHARED);

    Expr *place = ir_var(c->cx, local_var(c, local));
    place->var->addressed |= shared && local->type->kind != TYPE_BUFFER;
    if (!is_set) {
        ir_add(c->cx, c->out, STMT_DECLARE, stmt->span, EXPRS(c->cx, place));
    } else {
        Expr *initial = value ? convert(c, check_expr(c, value, NULL), local->type) : ir_zero(c->cx, local->type);
        ir_assign(c->cx, c->out, stmt->span, place, initial)->assign.declares = true;
    }
    flow_set(c->flow, local, true);
}

// Every name for dynamic shared memory points into one array, so that the C compiler knows that they alias.
static Operand dynamic_shared_memory(Checker *c, Span span) {
    return expr_operand(ir_expr(c->cx, EXPR_SHARED_MEMORY, type_pointer(c->cx, T_VOID), NO_EXPRS), span);
}

// With `is_dynamic` the local is only a pointer into the launch's shared memory, so the alignment is asked of that.
static Storage local_storage(Checker *c, Span span, Annotation annotation, bool is_dynamic) {
    Program *program = c->unit->program;
    Storage storage = annotation.storage;
    bool is_extern = storage.qualifiers & QUALIFIER_EXTERN, is_static = storage.qualifiers & QUALIFIER_STATIC;
    if (!(storage.qualifiers & QUALIFIER_SHARED) && (is_extern || (is_static && !annotation.is_const)))
        fail_at(c->cx, span, "a local cannot be %s: as in Python, it does not outlive its call",
                is_extern ? "extern" : "static");
    storage.qualifiers &= ~(unsigned)QUALIFIER_STATIC;

    bool is_array = is_dynamic || annotation.type->kind == TYPE_BUFFER;
    if (is_array && program->options.target == NDT_CUDA && storage.alignment < WIDEST_GPU_ACCESS)
        storage.alignment = WIDEST_GPU_ACCESS; // so that it can be read and written in vectors
    if (!is_dynamic) return storage;
    if (storage.alignment > program->shared_alignment) program->shared_alignment = storage.alignment;
    return (Storage){.qualifiers = storage.qualifiers & QUALIFIER_VOLATILE};
}

void declare_local(Checker *c, Local *local, const AstStmt *stmt) {
    Span span = stmt->assign.annotation->span;
    Value written = annotation_value(c->ev, c->scope, stmt->assign.annotation);
    Annotation annotation = annotation_from_value(c->ev, span, written, c->c_numbers);
    bool shared = annotation.storage.qualifiers & QUALIFIER_SHARED;
    bool is_dynamic = shared && annotation.type->kind == TYPE_POINTER;
    if (is_dynamic && !(annotation.storage.qualifiers & QUALIFIER_EXTERN))
        fail_at(c->cx, span, "a shared array needs a length, or \"extern\" to take the launch's");
    if (annotation.type == T_VOID) fail_at(c->cx, span, "a variable cannot be None");
    if (local->declared && local->declared != annotation.type)
        fail_at(c->cx, span, "'%s' is already %s, and can have only one type", local->name, local->declared->name);

    local->declared = annotation.type;
    local->is_const |= annotation.is_const;
    local->storage = local_storage(c, span, annotation, is_dynamic);
    set_type(c, local, annotation.type);

    const AstExpr *target = stmt->assign.targets.items[0], *value = stmt->assign.value;
    if (shared && value && !is_empty_list(value))
        fail_at(c->cx, value->span, "shared memory cannot have an initial value");
    if (annotation.is_uninitialized && (local->type->kind != TYPE_BUFFER || (value && !is_empty_list(value))))
        fail_at(c->cx, span, "only a local array with no initial value can be uninitialized");
    local->starts_at_zero |= !value && (!local->var || c->c_numbers);

    if (is_dynamic)
        assign_local(c, local, target->span, dynamic_shared_memory(c, stmt->span));
    else if (shared || local->type->kind == TYPE_BUFFER)
        declare_storage(c, local, stmt, shared, !shared && !annotation.is_uninitialized);
    else if (value)
        assign_local(c, local, target->span, check_expr(c, value, local->type));
    else if (local->starts_at_zero && !flow_has(c->flow, local))
        assign_local(c, local, target->span, expr_operand(ir_zero(c->cx, local->type), span));
}
