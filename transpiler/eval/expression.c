// Evaluates an expression's syntax tree to a Value, in Python's order of evaluation:
//
//     [n * n for n in range(3)]    to    the list [0, 1, 4]
#include "eval/complex.h"
#include "eval/internal.h"

static Value eval_arg(Evaluator *ev, Scope *scope, const AstExpr *expr, int index) {
    return expr->args.items[index] ? eval_expr(ev, scope, expr->args.items[index]) : value_none();
}

static Value eval_name(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    int scopes = 0;
    for (const Scope *outer = scope; outer; outer = outer->parent) scopes++;
    charge(ev, expr->span, scopes * (strlen(expr->text) + 4) / 32);

    Value value = scope_find(scope, expr->text);
    if (value.kind == VALUE_MISSING) refuse_unknown_name(ev, scope, expr, NULL);
    if (value.kind == VALUE_RUNTIME)
        fail_with_help(ev->cx, expr->span,
                       "a constant is a global, a type parameter, or a local that is Annotated[T, \"const\"]",
                       "'%s' is not known at compile time, and a constant is needed here", expr->text);
    return value;
}

static Value new_collection(Evaluator *ev, AstExprKind kind) {
    if (kind == AST_DICT || kind == AST_SET) return value_table(ev, kind == AST_DICT ? VALUE_DICT : VALUE_SET);
    return value_items(ev, kind == AST_TUPLE ? VALUE_TUPLE : VALUE_LIST, (Values){0});
}

static Value eval_mapping(Evaluator *ev, Scope *scope, const AstExpr *starred) {
    Value mapping = eval_arg(ev, scope, starred, 0);
    if (mapping.kind != VALUE_DICT)
        fail_at(ev->cx, starred->span, "'**' needs a dict, not %s", value_kind_name(mapping));
    return mapping;
}

static void add_element(Evaluator *ev, Scope *scope, Value collection, const AstExpr *element) {
    Span span = element->span;
    if (element->kind == AST_DOUBLE_STARRED) {
        table_update(ev, span, collection, eval_mapping(ev, scope, element));
        return;
    }

    Value value = element->kind == AST_PAIR || element->kind == AST_STARRED ? eval_arg(ev, scope, element, 0)
                                                                            : eval_expr(ev, scope, element);
    if (element->kind == AST_PAIR) {
        table_set(ev, span, collection, value, eval_arg(ev, scope, element, 1));
        return;
    }

    if (element->kind == AST_STARRED && collection.kind != VALUE_SET) require_order(ev, span, value);
    EACH(item, element->kind == AST_STARRED ? value_iterate(ev, span, value) : ((Values){&value, 1, 1})) {
        if (collection.kind == VALUE_SET)
            table_set(ev, span, collection, item, value_none());
        else
            PUSH(ev->arena, *collection.items, item);
    }
}

static Value eval_comprehension(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    Value collection = new_collection(ev, expr->collection);
    for (Iterator *it = start_generator(ev, scope, expr); next_binding(ev, it);)
        add_element(ev, it->scope, collection, expr->args.items[0]);
    return collection;
}

static Value eval_format(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    Value value = eval_arg(ev, scope, expr, 0), specifier = eval_arg(ev, scope, expr, 1);
    if (expr->conversion) value = value_string(value_text(ev, expr->span, value, expr->conversion));
    return value_string(value_format(ev, expr->span, value, specifier.kind == VALUE_STRING ? specifier.text : ""));
}

static Value eval_binary(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    Value left = eval_arg(ev, scope, expr, 0);
    if (is_logical(expr->op)) return value_truth(left) == (expr->op == OP_OR) ? left : eval_arg(ev, scope, expr, 1);
    return value_binary(ev, expr->span, expr->op, left, eval_arg(ev, scope, expr, 1));
}

static Value eval_comparison(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    Value left = eval_arg(ev, scope, expr, 0);
    for (int i = 1; i < expr->args.count; i++) {
        Value right = eval_arg(ev, scope, expr, i);
        if (!value_truth(value_binary(ev, expr->span, expr->ops[i - 1], left, right))) return value_bool(false);
        left = right;
    }
    return value_bool(true);
}

static bool is_named_argument(const AstExpr *arg) {
    return arg->kind == AST_KEYWORD || arg->kind == AST_DOUBLE_STARRED;
}

// Positional arguments come first, even a starred one that is written after a keyword.
static Value eval_call(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    Value callee = eval_arg(ev, scope, expr, 0), args = new_collection(ev, AST_LIST);
    AstExprs written = {expr->args.items + 1, expr->args.count - 1, 0};
    EACH(arg, written)
        if (!is_named_argument(arg)) add_element(ev, scope, args, arg);

    Strings keywords = {NEW_ARRAY(ev->arena, const char *, args.items->count), args.items->count, args.items->count};
    bool unpacks = false;
    EACH(arg, written) {
        if (arg->kind == AST_KEYWORD) {
            add_element(ev, scope, args, arg->args.items[0]);
            PUSH(ev->arena, keywords, arg->text);
        } else if (arg->kind == AST_DOUBLE_STARRED) {
            unpacks = true;
            EACH(entry, eval_mapping(ev, scope, arg).table->entries) {
                PUSH(ev->arena, keywords, expect_string(ev, arg->span, ((Pair *)entry.value)->key));
                PUSH(ev->arena, *args.items, ((Pair *)entry.value)->value);
            }
        }
    }

    Map seen = {0};
    EACH(keyword, unpacks ? keywords : (Strings){0}) {
        if (keyword && map_get(&seen, keyword))
            fail_at(ev->cx, expr->span, "the argument '%s' is given twice", keyword);
        if (keyword) map_set(ev->arena, &seen, keyword, ev);
        charge(ev, expr->span, 2);
    }
    return value_call(ev, expr->span, callee, *args.items, keywords);
}

static Value eval_composite(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    if (expr->kind == AST_FSTRING) {
        Text text = {ev->arena};
        EACH(segment, expr->args) text_add(&text, eval_expr(ev, scope, segment).text);
        return value_string(text_string(&text));
    }

    Value value = new_collection(ev, expr->kind);
    EACH(element, expr->args) {
        if (element)
            add_element(ev, scope, value, element);
        else
            PUSH(ev->arena, *value.items, value_none());
    }
    if (expr->kind == AST_SLICE) value.kind = VALUE_SLICE;
    return value;
}

Value eval_expr(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    guard_stack(ev->cx, expr->span);
    charge(ev, expr->span, 1);
    Value deferred = ev->has_numpy ? defer_arrays(ev, scope, expr) : (Value){0};
    if (deferred.kind) return deferred;
    switch (expr->kind) {
    case AST_NAME: return eval_name(ev, scope, expr);
    case AST_INT: return value_int(expr->integer);
    case AST_FLOAT: return value_float(expr->real);
    case AST_IMAGINARY: return value_complex(ev, T_WEAK_COMPLEX, 0, expr->real);
    case AST_BOOL: return value_bool(expr->integer != 0);
    case AST_STRING: return value_string(expr->text);
    case AST_NONE: return value_none();
    case AST_ELLIPSIS: return (Value){VALUE_ELLIPSIS};
    case AST_FORMAT: return eval_format(ev, scope, expr);
    case AST_FSTRING:
    case AST_TUPLE:
    case AST_LIST:
    case AST_SET:
    case AST_DICT:
    case AST_SLICE: return eval_composite(ev, scope, expr);
    case AST_GENERATOR: return value_iterator(start_generator(ev, scope, expr));
    case AST_COMPREHENSION: return eval_comprehension(ev, scope, expr);
    case AST_UNARY: return value_unary(ev, expr->span, expr->op, eval_arg(ev, scope, expr, 0));
    case AST_BINARY: return eval_binary(ev, scope, expr);
    case AST_COMPARE: return eval_comparison(ev, scope, expr);
    case AST_CONDITIONAL: return eval_arg(ev, scope, expr, value_truth(eval_arg(ev, scope, expr, 0)) ? 1 : 2);
    case AST_CALL: return eval_call(ev, scope, expr);
    case AST_ATTRIBUTE:
        charge(ev, expr->span, strlen(expr->text) / 32);
        return value_attribute(ev, expr->span, eval_arg(ev, scope, expr, 0), expr->text);
    case AST_SUBSCRIPT: {
        Value object = eval_arg(ev, scope, expr, 0);
        return value_subscript(ev, expr->span, object,
                               subscript_of(ev, object, LAST(expr->args), eval_arg(ev, scope, expr, 1)));
    }
    case AST_WALRUS: {
        Value value = eval_arg(ev, scope, expr, 1);
        while (scope->is_comprehension) scope = scope->parent;
        assign_target(ev, scope, expr->args.items[0], value);
        return value;
    }
    case AST_LAMBDA: return define_function(ev, scope, expr->def);
    case AST_UNSUPPORTED:
        fail_with_help(ev->cx, expr->span, unsupported_advice(expr->text), "%s is not supported", expr->text);
    default: fail_at(ev->cx, expr->span, "invalid syntax: this cannot stand here");
    }
}
