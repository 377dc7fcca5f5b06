// Calls functions, builtins and types at compile time. The checker shares its matching of arguments to parameters:
//
//     def f(a, b, c=0)    called as    f(1, c=2, b=3)    matches the parameters    0, 2, 1
#include "eval/complex.h"
#include "eval/internal.h"
#include "syntax/syntax.h"

#include <math.h>

enum { DEEPEST_CALL = 500, MOST_BUILTIN_PARAMS = 12 };

static int find_keyword(Context *cx, Span span, const char *callee, AstParams params, const char *keyword) {
    Suggestion suggestion = {keyword};
    EACH(param, params) {
        if (param.kind == PARAM_KEYWORD_REST) return param_index;
        if (param.kind != PARAM_EITHER && param.kind != PARAM_KEYWORD) continue;
        if (same_text(param.name, keyword)) return param_index;
        suggestion_offer(&suggestion, param.name);
    }
    fail_with_help(cx, span, suggestion_help(cx, &suggestion), "%s() has no keyword argument '%s'", callee, keyword);
}

static bool is_rest(AstParam param) {
    return param.kind == PARAM_REST || param.kind == PARAM_KEYWORD_REST;
}

int *match_arguments(Context *cx, Span span, const char *callee, AstParams params, Strings keywords) {
    int *targets = NEW_ARRAY(&cx->arena, int, keywords.count + params.count), *filled = targets + keywords.count,
        next = 0;
    EACH(keyword, keywords) {
        int target = keyword ? find_keyword(cx, span, callee, params, keyword) : next;
        if (!keyword && (next == params.count || params.items[next].kind == PARAM_KEYWORD ||
                         params.items[next].kind == PARAM_KEYWORD_REST))
            fail_at(cx, span, "too many arguments: %s() takes %d by position", callee, next);
        if (filled[target]++ && !is_rest(params.items[target]))
            fail_at(cx, span, "%s() is given the argument '%s' twice", callee, params.items[target].name);
        next += !keyword && !is_rest(params.items[target]);
        targets[keyword_index] = target;
    }

    EACH(param, params)
        if (!filled[param_index] && !param.fallback && !is_rest(param))
            fail_at(cx, span, "%s() is missing the argument '%s'", callee, param.name);
    return targets;
}

// Fills `bound`, which has a value for each parameter. Those that get no argument are left as they are.
static void bind(Evaluator *ev, Span span, const char *callee, AstParams params, Values args, Strings keywords,
                 Value *bound) {
    const int *targets = match_arguments(ev->cx, span, callee, params, keywords);
    EACH(param, params) {
        if (param.kind == PARAM_REST) bound[param_index] = value_items(ev, VALUE_TUPLE, (Values){0});
        if (param.kind == PARAM_KEYWORD_REST) bound[param_index] = value_table(ev, VALUE_DICT);
    }
    EACH(arg, args) {
        Value *slot = &bound[targets[arg_index]];
        AstParamKind kind = params.items[targets[arg_index]].kind;
        if (kind == PARAM_REST)
            PUSH(ev->arena, *slot->items, arg);
        else if (kind == PARAM_KEYWORD_REST)
            table_set(ev, span, *slot, value_string(keywords.items[arg_index]), arg);
        else
            *slot = arg;
    }
}

static Value call_builtin(Evaluator *ev, Span span, const Builtin *builtin, Values args, Strings keywords) {
    static AstExpr optional;
    if (!builtin->call) fail_at(ev->cx, span, "%s() cannot be called in compile-time code", builtin->name);

    AstParam list[MOST_BUILTIN_PARAMS];
    AstParams params = {list, 0, MOST_BUILTIN_PARAMS};
    AstParamKind plain = PARAM_EITHER;
    for (const char *at = builtin->params; *at; at += strspn(at, "? ")) {
        size_t stars = strspn(at, "*"), length = strcspn(at + stars, "? ");
        AstParamKind kind = plain;
        if (stars) kind = stars == 2 ? PARAM_KEYWORD_REST : PARAM_REST;
        list[params.count++] = (AstParam){.name = arena_string(ev->arena, at + stars, length),
                                          .kind = kind,
                                          .fallback = at[stars + length] == '?' ? &optional : NULL};
        if (stars) plain = PARAM_KEYWORD;
        at += stars + length;
    }

    Value bound[MOST_BUILTIN_PARAMS] = {0};
    bind(ev, span, builtin->name, params, args, keywords, bound);
    return builtin->call(&(BuiltinCall){ev, span, builtin, bound});
}

static Value call_def(Evaluator *ev, Span span, const Def *def, Values args, Strings keywords) {
    const AstDef *ast = def->ast;
    if (def->is_ufunc) return call_ufunc(ev, span, def, args, keywords);
    if (def->c_name || (def->role != ROLE_HELPER && def->role != ROLE_RECORD))
        fail_with_help(ev->cx, span, "put code that runs kernels under `if __name__ == \"__main__\":`",
                       "'%s' cannot be called in compile-time code", ast->name);

    Value bound = value_items(ev, VALUE_TUPLE, def->defaults), result = value_none();
    bind(ev, span, ast->name, ast->params, args, keywords, bound.items->items);
    if (def->record) return make_record(ev, span, def->record, bound);

    Scope *scope = scope_new(ev, def->closure);
    EACH(param, ast->params) scope_set(ev, scope, param.name, ITEM(bound, param_index));
    if (ev->depth == DEEPEST_CALL) {
        ev->depth = 0;
        fail_at(ev->cx, span, "compile-time recursion is more than %d calls deep", DEEPEST_CALL);
    }
    ev->depth++;
    run_block(ev, scope, syntax_body(ev->cx, ast), &result);
    ev->depth--;
    return result;
}

static Value call_intrinsic(Evaluator *ev, Span span, Value callee, Values args) {
    const Intrinsic *intrinsic = callee.intrinsic;
    const char *name = intrinsic->name;
    bool predicate = same_text(intrinsic->signature, "bF"), has_base = same_text(name, "log") && args.count == 2;
    if (!predicate && !intrinsic->fold1 && !intrinsic->fold2)
        fail_at(ev->cx, span, "%s() cannot be called in compile-time code", name);
    int count = intrinsic->fold2 || has_base ? 2 : 1;
    if (args.count != count) fail_at(ev->cx, span, "%s() takes %d arguments, not %d", name, count, args.count);

    Value folded =
        count == 1 && value_is_complex(LAST(args)) ? complex_function(ev, span, name, LAST(args)) : (Value){0};
    if (folded.kind) return folded;
    double x = expect_real(ev, span, args.items[0]), y = expect_real(ev, span, LAST(args));
    if (same_text(name, "isnan")) return value_bool(isnan(x));
    if (same_text(name, "isinf")) return value_bool(isinf(x));
    if (predicate) return value_bool(isfinite(x));

    Value result = {VALUE_FLOAT};
    if (has_base)
        result.real = log(x) / log(y);
    else if (intrinsic->fold2)
        result.real = intrinsic->fold2(x, y);
    else
        result.real = intrinsic->fold1(x);

    const Type *type = callee.type;
    EACH(arg, args)
        if (!callee.type && arg.type && is_float(arg.type)) type = type ? type_mix(ev->cx, type, arg.type) : arg.type;
    return type ? value_convert(ev, span, type_promote(type), result) : result;
}

Value value_call(Evaluator *ev, Span span, Value callee, Values args, Strings keywords) {
    guard_stack(ev->cx, span);
    switch (callee.kind) {
    case VALUE_FUNCTION: return call_def(ev, span, callee.def, args, keywords);
    case VALUE_BUILTIN: return call_builtin(ev, span, callee.builtin, args, keywords);
    case VALUE_INTRINSIC: return call_intrinsic(ev, span, callee, args);
    case VALUE_BOUND: {
        Values all = {0};
        Strings all_keywords = {0};
        for (int i = 1; i < callee.items->count + args.count; i++) {
            int given = i - callee.items->count;
            PUSH(ev->arena, all, given < 0 ? ITEM(callee, i) : args.items[given]);
            PUSH(ev->arena, all_keywords, given < 0 ? NULL : keywords.items[given]);
        }
        return call_builtin(ev, span, ITEM(callee, 0).builtin, all, all_keywords);
    }
    default:
        if (callee.kind == VALUE_GENERIC && value_is_builtin(ITEM(callee, 0), "Vector"))
            fail_with_help(ev->cx, span, "keep its lanes as a tuple, and call the vector type on that in a kernel",
                           "a vector cannot be made in compile-time code");
        if (!value_number_type(callee, false)) fail_at(ev->cx, span, "%s cannot be called", value_kind_name(callee));
        if (is_complex(callee.type))
            return value_convert(ev, span, callee.type,
                                 value_call(ev, span, scope_find(NULL, "complex"), args, keywords));
        if (args.count && args.items[0].kind == VALUE_STRING && callee.type != T_BOOL)
            return value_convert(
                ev, span, callee.type,
                value_call(ev, span, scope_find(NULL, is_float(callee.type) ? "float" : "int"), args, keywords));
        if (args.count > 1) fail_at(ev->cx, span, "%s() takes one argument", callee.type->name);
        return value_convert(ev, span, callee.type, args.count ? args.items[0] : value_int(0));
    }
}

Value call_with(Evaluator *ev, Span span, Value callee, Value argument) {
    return value_call(ev, span, callee, (Values){&argument, 1, 1}, (Strings){(const char *[]){NULL}, 1, 1});
}

Value forward_call(const BuiltinCall *c, Value callee, Value rest, Value named) {
    Values args = *rest.items;
    Strings keywords = {0};
    while (keywords.count < args.count) PUSH(c->ev->arena, keywords, NULL);
    EACH(entry, named.table->entries) {
        PUSH(c->ev->arena, args, ((Pair *)entry.value)->value);
        PUSH(c->ev->arena, keywords, ((Pair *)entry.value)->key.text);
    }
    return value_call(c->ev, c->span, callee, args, keywords);
}
