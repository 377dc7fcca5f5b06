// Gives an open kernel's parameters the types of a call's arguments. The caller describes each argument in a short
// text, which is also part of the cache's key:
//
//     f32[0,3]           an array, with the length of each axis that the instance relies on, and 0 for any other
//     f64[0].literal     a list on the command line, which takes the annotation's dtype if there is one
//     float, int, bool   Python's numbers, and so is complex
//     f32                a number of NumPy's
//     (int,float,)       a tuple
//     struct(m.Point)    a struct, by a module and the name of its class there
//     items(a, b)        a tuple or a list that holds arrays, by its items' descriptions
//     fields(m.C, a, b)  a struct that does
//     None, 'text'       constants, which are not passed when the kernel runs
//     dtype(f32)         a dtype, which is a constant too
//     ...                the parameter's default
#include "check/specialize.h"
#include "eval/complex.h"
#include "syntax/syntax.h"

// What an annotation leaves to the argument.
typedef struct {
    bool is_open, needs_array;
    const Type *element; // the dtype that NDArray[...] names, or NULL
    bool is_group;
    const Type *group; // its type, or NULL if the annotation leaves its length or its items open
} Opening;

static bool is_generic(Value annotation, const char *origins) {
    return annotation.kind == VALUE_GENERIC && ITEM(annotation, 0).kind == VALUE_BUILTIN &&
           is_one_of(ITEM(annotation, 0).builtin->name, origins);
}

// Whether the annotation is that of a group. A member of one may also be an array.
static bool takes_group(Value annotation, bool is_member) {
    if (is_any_array(annotation)) return true;
    if (annotation.kind == VALUE_FUNCTION) return annotation.def->record && !type_is_plain(annotation.def->record);
    if (is_generic(annotation, "Array1 Array2 Array3 Array4 Array5 Array6")) return is_member;
    if (!is_generic(annotation, "tuple Tuple list List Sequence")) return false;
    EACH(item, *annotation.items)
        if (takes_group(item, is_generic(annotation, "tuple Tuple"))) return true;
    return false;
}

static bool is_whole_type(Value annotation) {
    if (is_any_array(annotation) || annotation.kind == VALUE_ELLIPSIS || is_generic(annotation, "list List Sequence"))
        return false;
    EACH(item, annotation.kind == VALUE_GENERIC ? *annotation.items : (Values){0})
        if (!is_whole_type(item)) return false;
    return true;
}

static Opening opening_of(Evaluator *ev, const Def *def, Values type_args, AstParam param) {
    if (!param.annotation) return (Opening){.is_open = param.kind != PARAM_REST && param.kind != PARAM_KEYWORD_REST};
    Value written = annotation_value(ev, type_scope(ev, def, type_args), param.annotation);
    if (!is_any_array(written)) {
        Opening opening = {.is_open = takes_group(written, false)};
        opening.is_group = opening.is_open;
        if (opening.is_group && is_whole_type(written))
            opening.group = annotation_from_value(ev, param.annotation->span, written, false).type;
        return opening;
    }
    while (written.kind == VALUE_GENERIC) written = LAST(*written.items);
    return (Opening){.is_open = true, .needs_array = true, .element = value_number_type(written, false)};
}

bool is_open_kernel(Evaluator *ev, const Def *def, Values type_args) {
    EACH(param, def->ast->params)
        if (opening_of(ev, def, type_args, param).is_open) return true;
    return false;
}

void require_annotations(Evaluator *ev, const Def *def, Values type_args) {
    EACH(param, def->ast->params) {
        Opening opening = opening_of(ev, def, type_args, param);
        if (!opening.is_open) continue;
        if (opening.is_group) {
            report_with_help(ev->cx, param.span, "give each of its arrays a parameter of its own",
                             "'%s' holds arrays, so only a call from Python can pass it", param.name);
            continue;
        }
        const char *form = arena_format(ev->arena, "write `%s: Array2[%s]` for an array of two axes", param.name,
                                        (opening.element ? opening.element : T_F64)->name);
        if (!opening.needs_array) form = arena_format(ev->arena, "%s, or `%s: float` for a number", form, param.name);
        report_with_help(ev->cx, param.span, form,
                         "the parameter '%s' needs a type annotation%s, since there is no call to take its type from",
                         param.name, opening.needs_array ? " with a rank" : "");
    }
}

const char *default_literal(Evaluator *ev, Value value) {
    bool is_literal =
        value_is_number(value) || value.kind == VALUE_STRING || value.kind == VALUE_NONE || value.kind == VALUE_TUPLE;
    value.type = value_is_complex(value) ? T_WEAK_COMPLEX : NULL;
    return is_literal ? value_repr(ev, value) : NULL;
}

typedef struct {
    Evaluator *ev;
    const Def *def;
    AstParam param;
    Opening opening;
    Vars *leaves;
} Reader;

static _Noreturn void refuse_argument(const Reader *r, const char *why) {
    fail_at(r->ev->cx, r->param.span, "%s: '%s' %s", r->def->ast->name, r->param.name, why);
}

static _Noreturn void refuse_kind(const Reader *r) {
    refuse_argument(r, "takes an array, a number, a tuple of numbers, a dtype, a string or None");
}

static const Type *dtype_in(const Reader *r, const AstExpr *name) {
    for (int i = 0; name->kind == AST_NAME && i < NDT_DTYPE_COUNT; i++)
        if (same_text(name->text, ndt_dtypes[i].name)) return &NUMBER_TYPES[i];
    refuse_kind(r);
}

static bool is_call_of(const AstExpr *expr, const char *name) {
    return expr->kind == AST_CALL && expr->args.count >= 2 && expr->args.items[0]->kind == AST_NAME &&
           same_text(expr->args.items[0]->text, name);
}

static bool have_same_fields(const Type *a, const Type *b) {
    if (a->fields.count != b->fields.count) return false;
    EACH(field, a->fields)
        if (!same_text(field.name, b->fields.items[field_index].name)) return false;
    return true;
}

// A kernel file's own struct stands for a caller's class that has the same name and fields, so that the file's helpers
// accept the argument.
static const Type *struct_in(const Reader *r, const AstExpr *path) {
    if (path->kind != AST_ATTRIBUTE || path->args.items[0]->kind != AST_NAME) refuse_kind(r);
    Value given = eval_import(r->ev, r->param.span, path->args.items[0]->text, path->text);
    if (given.kind != VALUE_FUNCTION || !given.def->record) refuse_kind(r);
    const Type *record = given.def->record;
    Value own = scope_find(r->ev->main->globals, record->record);
    bool has_own = own.kind == VALUE_FUNCTION && own.def->record && have_same_fields(own.def->record, record);
    return has_own ? own.def->record : record;
}

// Returns the type of a number, a tuple or a struct.
static const Type *plain_type(const Reader *r, const AstExpr *expr) {
    guard_stack(r->ev->cx, r->param.span);
    if (is_call_of(expr, "struct")) return struct_in(r, expr->args.items[1]);
    if (expr->kind == AST_NAME && same_text(expr->text, "float")) return T_WEAK;
    if (expr->kind == AST_NAME && same_text(expr->text, "complex")) return T_WEAK_COMPLEX;
    if (expr->kind == AST_NAME && same_text(expr->text, "int")) return T_I64;
    if (expr->kind != AST_TUPLE || !expr->args.count) return dtype_in(r, expr);
    Fields fields = {0};
    EACH(item, expr->args) PUSH(r->ev->arena, fields, {NULL, plain_type(r, item)});
    return type_tuple(r->ev->cx, fields);
}

static Value array_value(const Reader *r, const AstExpr *expr, const Type *element) {
    const AstExpr *index = expr->args.items[1];
    AstExprs lengths = index->kind == AST_TUPLE ? index->args : (AstExprs){expr->args.items + 1, 1, 1};
    if (lengths.count > HIGHEST_RANK)
        refuse_argument(r, arena_format(r->ev->arena, "can have at most %d axes, not %d", HIGHEST_RANK, lengths.count));
    if (!element) element = dtype_in(r, expr->args.items[0]);
    Value array = {VALUE_RUNTIME, type_array(r->ev->cx, element, lengths.count)};
    EACH(length, lengths) array.facts.lengths[length_index] = (uint8_t)length->integer;
    return array;
}

static const Type *group_type(const Reader *r, const Type *declared, const AstExpr *expr, const char *name);

static bool describes_group(const AstExpr *expr) {
    return is_call_of(expr, "items") || is_call_of(expr, "fields");
}

static _Noreturn void refuse_member(const Reader *r, const Type *declared, const char *name) {
    const char *wanted = declared == T_ANY_ARRAY ? "an array" : declared->name;
    refuse_argument(r, same_text(name, r->param.name) ? arena_format(r->ev->arena, "takes %s", wanted)
                                                      : arena_format(r->ev->arena, "takes %s for %s", wanted, name));
}

// Returns the type of a group's member, and adds its leaves. `declared` is NULL if no annotation gives it.
static const Type *member_type(const Reader *r, const Type *declared, const AstExpr *expr, const char *name) {
    if (describes_group(expr)) return group_type(r, declared, expr, name);
    bool is_array = expr->kind == AST_SUBSCRIPT;
    if (declared && !(is_array ? declared == T_ANY_ARRAY || declared->kind == TYPE_ARRAY : type_is_plain(declared)))
        refuse_member(r, declared, name);
    Value given =
        is_array ? array_value(r, expr, NULL) : (Value){VALUE_RUNTIME, declared ? declared : plain_type(r, expr)};
    // An argument that does not suit a declared array is refused when the instance is called.
    if (declared && declared != T_ANY_ARRAY && declared != given.type) given = (Value){VALUE_RUNTIME, declared};
    PUSH(r->ev->arena, *r->leaves, ir_new_var(r->ev->cx, name, harden(r->ev->cx, given.type)));
    LAST(*r->leaves)->facts = given.facts;
    return given.type;
}

static const Type *group_type(const Reader *r, const Type *declared, const AstExpr *expr, const char *name) {
    guard_stack(r->ev->cx, r->param.span);
    const Type *record = is_call_of(expr, "fields") ? struct_in(r, expr->args.items[1]) : NULL;
    int first = record ? 2 : 1;
    if (!declared) declared = record;
    if (declared &&
        (declared->kind != TYPE_TUPLE || type_is_plain(declared) ||
         declared->fields.count != expr->args.count - first || (record && !have_same_fields(declared, record))))
        refuse_member(r, declared, name);
    Fields fields = {0};
    for (int i = 0; i < expr->args.count - first; i++) {
        Field field = declared ? declared->fields.items[i] : (Field){0};
        const char *inner = declared && declared->record ? arena_format(r->ev->arena, "%s_%s", name, field.name)
                                                         : arena_format(r->ev->arena, "%s_%d", name, i);
        PUSH(r->ev->arena, fields, {field.name, member_type(r, field.type, expr->args.items[first + i], inner)});
    }
    if (declared && !has_open_fields(declared)) return declared;
    return declared && declared->record ? specialized_record(r->ev, declared, fields) : type_tuple(r->ev->cx, fields);
}

// A default that is a number is passed like any other, so that a call which leaves it out needs no instance of its own.
static Value default_value(const Reader *r, Value value) {
    if (!value.kind) refuse_argument(r, "is missing");
    if (!value_is_real_or_complex(value)) return value;
    if (value.type) return (Value){VALUE_RUNTIME, value.type, .facts.is_numpy_number = value.type != T_WEAK_COMPLEX};
    if (value.kind == VALUE_FLOAT) return (Value){VALUE_RUNTIME, T_WEAK};
    return (Value){VALUE_RUNTIME, value.kind == VALUE_BOOL ? T_BOOL : T_I64};
}

static Value read_argument(const Reader *r, const char *description, Value fallback) {
    const AstExpr *expr = syntax_parse_string(r->ev->cx, "an argument's type", description, r->param.span);
    if (expr->kind == AST_ELLIPSIS) return default_value(r, fallback);
    if (describes_group(expr) && !r->opening.needs_array)
        return (Value){VALUE_RUNTIME, group_type(r, r->opening.group, expr, r->param.name)};
    if (r->opening.is_group && (expr->kind != AST_NONE || fallback.kind != VALUE_NONE))
        refuse_argument(r, "takes a tuple, a list or a struct that holds arrays");
    if (expr->kind == AST_SUBSCRIPT) return array_value(r, expr, NULL);
    if (expr->kind == AST_ATTRIBUTE && expr->args.items[0]->kind == AST_SUBSCRIPT)
        return array_value(r, expr->args.items[0], r->opening.element);
    if (expr->kind == AST_NONE && fallback.kind == VALUE_NONE) return fallback;

    bool is_numpy_number = expr->kind == AST_NAME && !is_one_of(expr->text, "complex float int bool");
    if (r->opening.needs_array && !is_numpy_number && !(expr->kind == AST_NAME && same_text(expr->text, "bool")))
        refuse_argument(r, "takes an array");
    if (expr->kind == AST_NONE) return value_none();
    if (expr->kind == AST_STRING) return value_string(expr->text);
    if (expr->kind == AST_TUPLE && !expr->args.count) return value_items(r->ev, VALUE_TUPLE, (Values){0});
    if (is_call_of(expr, "dtype")) return value_type(dtype_in(r, expr->args.items[1]));
    return (Value){VALUE_RUNTIME, plain_type(r, expr), .facts.is_numpy_number = is_numpy_number};
}

Values read_arguments(Evaluator *ev, const Def *def, Values type_args, Strings descriptions, Vars *leaves) {
    const AstDef *ast = def->ast;
    if (descriptions.count > ast->params.count)
        fail_at(ev->cx, ast->span, "%s takes %d argument%s, not %d", ast->name, ast->params.count,
                ast->params.count == 1 ? "" : "s", descriptions.count);
    Values given = {0};
    EACH(param, ast->params) {
        Reader r = {ev, def, param, opening_of(ev, def, type_args, param), leaves};
        const char *description = param_index < descriptions.count ? descriptions.items[param_index] : "...";
        Value value = r.opening.is_open ? read_argument(&r, description, def->defaults.items[param_index]) : (Value){0};
        PUSH(ev->arena, given, value);
        if (!r.opening.element || value.kind != VALUE_RUNTIME) continue;
        const Type *element = value.type->kind == TYPE_ARRAY ? value.type->element : value.type;
        if (element == r.opening.element) continue;
        if (type_args.count) return (Values){0};
        refuse_argument(&r, arena_format(ev->arena, "must be %s, not %s", r.opening.element->name, element->name));
    }
    return given;
}

const char *arguments_text(Evaluator *ev, const Def *def, Values type_args, Strings descriptions) {
    Text text = {ev->arena};
    EACH(description, descriptions)
        if (opening_of(ev, def, type_args, def->ast->params.items[description_index]).is_open)
            text_format(&text, "%s\n", description);
    return text_string(&text);
}

// Writes one row of open_kernels_text.
static void describe_kernel(Evaluator *ev, Text *text, const char *name, const Def *def, Values type_args) {
    text_format(text, "%s: (", value_repr(ev, value_string(name)));
    EACH(param, def->ast->params) {
        Opening opening = opening_of(ev, def, type_args, param);
        const char *takes = opening.is_open ? "any" : "";
        if (opening.is_group) takes = "group";
        if (opening.needs_array) takes = opening.element && !type_args.count ? opening.element->name : "array";
        Value fallback = def->defaults.items[param_index];
        const char *literal = default_literal(ev, fallback);
        if (opening.is_open && value_is_real_or_complex(fallback) && fallback.type && fallback.type != T_WEAK_COMPLEX)
            literal = arena_format(ev->arena, "%s(%s)", fallback.type->name, literal);
        else if (opening.is_open && fallback.kind &&
                 (!literal || (fallback.kind == VALUE_TUPLE && !value_is_complex(fallback))))
            literal = "...";
        text_format(text, "(%s, '%s', %s), ", value_repr(ev, value_string(param.name)), takes,
                    literal ? value_repr(ev, value_string(literal)) : "None");
    }
    text_add(text, "), ");
}

const char *open_kernels_text(Evaluator *ev, Strings *names) {
    Text rows = {ev->arena};
    EACH(entry, ev->main->globals->names.entries) {
        const Value *value = entry.value;
        if (value->kind != VALUE_FUNCTION || value->def->role != ROLE_KERNEL ||
            map_get(&ev->main->imported, entry.key) == value->def)
            continue;
        Values type_args = type_combinations(ev, value->def).items[0];
        if (!is_open_kernel(ev, value->def, type_args)) continue;
        describe_kernel(ev, &rows, entry.key, value->def, type_args);
        PUSH(ev->arena, *names, entry.key);
    }
    return rows.length ? arena_format(ev->arena, "{%s}", rows.data) : "";
}
