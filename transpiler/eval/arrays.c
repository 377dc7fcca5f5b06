// NumPy at compile time. The evaluator has no arrays, so an expression that makes one is kept for the checker, and a
// ufunc of numbers runs the op's own body:
//
//     ROOT = np.sqrt(2)                    is the f64 1.414...
//     TAPS = np.array([1, 2, 1]) / 4       is a VALUE_DEFERRED, which each kernel that reads it computes
#include "eval/internal.h"

// `ufunc(op)` gives NumPy's name for an op.
static Value make_ufunc(const BuiltinCall *c) {
    Def *def = NEW(c->ev->arena, Def);
    *def = *c->args[0].def;
    def->is_ufunc = c->ev->has_numpy = true;
    return (Value){VALUE_FUNCTION, .def = def};
}

static Value make_slice(const BuiltinCall *c) {
    return value_items(c->ev, VALUE_SLICE, (Values){c->args, 3, 3});
}

static Value refuse(const BuiltinCall *c) {
    fail_with_help(c->ev->cx, c->span, c->args[1].kind ? c->args[1].text : NULL, "%s", c->args[0].text);
}

// These are the names of ndt._arrays. check/primitives.c gives most of them their meaning.
const Builtin ARRAY_PRIMITIVES[] = {
    {"allocate"},      // shape, dtype: a new array whose elements are not set
    {"indices"},       // shape: for a loop over each index of that shape, in any order. The iterations must not race
    {"in_order"},      // shape: the same, in C's order
    {"permute"},       // array, axes: the view with its axes in that order
    {"can_reshape"},   // array, shape: whether a view of it can have that shape
    {"reshaped"},      // array, shape: that view
    {"is_packed"},     // array: whether it has no gaps, and is in C's order
    {"read_only"},     // array or number: a copy that the kernel may not store to, where NumPy has a view
    {"is_small"},      // length: whether it turns out to be a constant of at most 4
    {"is_transposed"}, // matrix: whether it turns out to be a view that swaps the axes of another
    {"can_launch"},    // array: whether it turns out that the host may launch a GPU kernel for it here
    {"address_of"},    // array: an integer, for a kernel that only reads it
    {"slice", "start stop step", make_slice},
    {"as_array"},     // nested tuples, dtype or None: an array of them. Anything else is given back
    {"broadcast"},    // shapes: the shape that they broadcast to, or a ValueError
    {"stretched"},    // shape, index: what stands for that index of a shape that this one is broadcast to
    {"position"},     // index, length: the index as counted from the start, or an IndexError
    {"fit"},          // number, dtype: the number converted, or an error if it is Python's and does not fit
    {"result_type"},  // arrays, numbers and dtypes: NumPy's dtype for their result
    {"is_same_kind"}, // two dtypes: whether the first may be stored in place in the second
    {"is_array"},
    {"is_sequence"},
    {"is_known"}, // the last is for what is known at compile time
    {"fail_if"},  // test, message, shape, shape: raises that error, with a shape for each {} in it
    {"refuse", "message help?", refuse}, // an error at compile time
    {"ufunc", "op", make_ufunc},
    {"ndarray"}, // the annotation
    {0},
};

bool is_any_array(Value annotation) {
    return value_is_builtin(annotation.kind == VALUE_GENERIC ? ITEM(annotation, 0) : annotation, "ndarray");
}

bool is_array_library(Span span) {
    return span.source && span.source->is_library && starts_with(span.source->name, "ndt/numpy/");
}

Value array_syntax(Evaluator *ev, Span span, const char *name) {
    return eval_import(ev, span, "numpy._syntax", name);
}

static Value find_dotted(Evaluator *ev, const Scope *scope, const AstExpr *expr) {
    if (expr->kind == AST_NAME) return scope_find(scope, expr->text);
    Value object = expr->kind == AST_ATTRIBUTE ? find_dotted(ev, scope, expr->args.items[0]) : (Value){0};
    if (object.kind == VALUE_MODULE) return module_member(ev, expr->span, object.module, expr->text);
    return object.kind == VALUE_FUNCTION && object.def->is_ufunc ? object : (Value){0};
}

static bool makes_array(Evaluator *ev, const Scope *scope, const AstExpr *call) {
    Value callee = find_dotted(ev, scope, call->args.items[0]);
    if (callee.kind != VALUE_FUNCTION) return false;
    if (!callee.def->is_ufunc) // the functions of dtypes are plain Python
        return is_array_library(callee.def->ast->span) && !strstr(callee.def->ast->span.source->name, "dtypes");
    EACH(arg, call->args)
        if (arg->kind == AST_LIST || arg->kind == AST_TUPLE || value_is_sequence(find_dotted(ev, scope, arg)))
            return true;
    return false;
}

static bool needs_arrays(Evaluator *ev, const Scope *scope, const AstExpr *expr) {
    guard_stack(ev->cx, expr->span);
    if (expr->kind == AST_NAME || expr->kind == AST_ATTRIBUTE)
        if (find_dotted(ev, scope, expr).kind == VALUE_DEFERRED) return true;
    if (expr->kind == AST_CALL && makes_array(ev, scope, expr)) return true;
    EACH(arg, expr->args)
        if (arg && needs_arrays(ev, scope, arg)) return true;
    return false;
}

// Binds each name in the expression to its present value, or to a copy if that is a list.
static void remember_names(Evaluator *ev, const Scope *from, const AstExpr *expr, Scope *to) {
    EACH(arg, expr->args)
        if (arg) remember_names(ev, from, arg, to);
    Value value = expr->kind == AST_NAME ? scope_find(from, expr->text) : (Value){0};
    if (value.kind)
        scope_set(ev, to, expr->text, value.kind == VALUE_LIST ? value_items(ev, VALUE_LIST, *value.items) : value);
}

Value defer_arrays(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    bool computes = expr->kind == AST_CALL || expr->kind == AST_UNARY || expr->kind == AST_BINARY ||
                    expr->kind == AST_COMPARE || expr->kind == AST_ATTRIBUTE || expr->kind == AST_SUBSCRIPT;
    if (!computes || (expr->span.source && expr->span.source->is_library) || !needs_arrays(ev, scope, expr))
        return (Value){0};
    Deferred *deferred = NEW(ev->arena, Deferred);
    *deferred = (Deferred){expr, scope_new(ev, scope)};
    remember_names(ev, scope, expr, deferred->scope);
    return (Value){VALUE_DEFERRED, .deferred = deferred};
}

static bool lists_type(Value bound, const Type *type) {
    EACH(item, value_is_sequence(bound) ? *bound.items : (Values){0})
        if (lists_type(item, type)) return true;
    return value_number_type(bound, false) == type;
}

Value call_ufunc(Evaluator *ev, Span span, const Def *op, Values args, Strings keywords) {
    Def plain = {.ast = op->ast, .closure = scope_new(ev, op->closure), .defaults = op->defaults};
    const Type *type = NULL;
    EACH(arg, args) {
        const Type *own = arg.type ? arg.type : arg.kind == VALUE_FLOAT ? T_WEAK : T_I64;
        if (!is_real_or_complex_type(own) || !(arg.type || value_is_number(arg)))
            fail_at(ev->cx, span, "expected a number, not %s", value_kind_name(arg));
        type = type ? type_mix(ev->cx, type, own) : own;
    }
    if (type == T_WEAK_COMPLEX) type = T_C128;
    EACH(param, op->ast->type_params) {
        if (!type || !lists_type(annotation_value(ev, op->closure, param.annotation), type)) type = T_F64;
        scope_set(ev, plain.closure, param.name, value_type(type));
    }
    Values converted = {0};
    EACH(arg, args) PUSH(ev->arena, converted, call_with(ev, span, value_type(type), arg));
    return value_call(ev, span, (Value){VALUE_FUNCTION, .def = &plain}, converted, keywords);
}

Value numpy_attribute(Evaluator *ev, Span span, Value object, const char *name) {
    if (object.kind == VALUE_FUNCTION && object.def->is_ufunc && is_one_of(name, "outer reduce accumulate at")) {
        Value both[] = {array_syntax(ev, span, arena_format(ev->arena, "ufunc_%s", name)), object};
        return value_items(ev, VALUE_GENERIC, (Values){both, 2, 2});
    }
    if (object.kind != VALUE_TYPE || !is_real_or_complex_type(object.type)) return (Value){0};
    const ndt_dtype_info *info = &ndt_dtypes[type_dtype(object.type)];
    if (same_text(name, "itemsize")) return value_int(info->size);
    if (same_text(name, "kind")) return value_string(arena_string(ev->arena, &info->kind, 1));
    return same_text(name, "type") ? object : (Value){0};
}
