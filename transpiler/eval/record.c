// Runs class definitions, which make structs. A class's value is its constructor, with the fields as parameters:
//
//     class Point(NamedTuple):    to    a struct type, and a function Point(x, y=0) of ROLE_RECORD
//         x: f32
//         y: f32 = 0
//
// An instance is a VALUE_TUPLE whose `type` is the struct.
#include "eval/complex.h"
#include "eval/internal.h"

enum { LARGEST_STRUCT = 64 << 10 }; // in bytes; without a limit, nesting could double the size with each line

// `dataclass(...)` returns the decorator bound to `frozen` and `order`, which class_traits reads.
static Value dataclass_options(const BuiltinCall *c) {
    EACH(entry, c->args[2].table->entries) {
        const char *option = ((Pair *)entry.value)->key.text;
        if (!same_text(option, "slots"))
            fail_at(c->ev->cx, c->span, "dataclass takes frozen, order and slots, not %s", option);
    }
    return value_items(c->ev, VALUE_BOUND,
                       (Values){(Value[]){{VALUE_BUILTIN, .builtin = c->builtin}, c->args[0], c->args[1]}, 3, 3});
}

static Value replace_fields(const BuiltinCall *c) {
    Value record = c->args[0];
    if (record.kind != VALUE_TUPLE || !record.type)
        fail_at(c->ev->cx, c->span, "replace() takes a dataclass, not %s", value_kind_name(record));
    Value changed = value_items(c->ev, VALUE_TUPLE, *record.items);
    EACH(entry, c->args[1].table->entries) {
        const Pair *change = entry.value;
        ITEM(changed, field_position(c->ev->cx, c->span, record.type, change->key.text)) = change->value;
    }
    return make_record(c->ev, c->span, record.type, changed);
}

const Builtin DATACLASS_NAMES[] = {
    {"dataclass", "frozen? order? **options", dataclass_options}, {"replace", "self **changes", replace_fields}, {0}};
const Builtin NAMED_TUPLE_REPLACE = {"replace", "self **changes", replace_fields};

int field_position(Context *cx, Span span, const Type *record, const char *name) {
    Suggestion suggestion = {name};
    EACH(field, record->fields) {
        if (same_text(field.name, name)) return field_index;
        suggestion_offer(&suggestion, field.name);
    }
    fail_with_help(cx, span, suggestion_help(cx, &suggestion), "%s has no attribute '%s'", record->name, name);
}

Value make_record(Evaluator *ev, Span span, const Type *type, Value fields) {
    bool fits = fields.kind == VALUE_TUPLE && fields.items->count == type->fields.count;
    if (!fits) fail_at(ev->cx, span, "type mismatch: expected %s, not %s", type->name, value_kind_name(fields));
    fields = value_items(ev, VALUE_TUPLE, *fields.items);
    EACH(field, type->fields) {
        Value *item = &ITEM(fields, field_index);
        bool has_dtype = is_real_or_complex_type(field.type);
        if (has_dtype && value_is_real_or_complex(*item)) require_fit(ev, span, field.type, *item);
        *item = (has_dtype ? value_convert : make_record)(ev, span, field.type, *item);
    }
    fields.type = type->record ? type : NULL;
    return fields;
}

static unsigned class_traits(Evaluator *ev, Scope *scope, const AstDef *ast) {
    bool is_simple = ast->bases.count + ast->decorators.count == 1 && !ast->type_params.count;
    AstExprs markers = ast->bases.count ? ast->bases : ast->decorators;
    Value marker = is_simple ? eval_expr(ev, scope, markers.items[0]) : value_none();
    bool has_options = marker.kind == VALUE_BOUND;
    const char *required = ast->bases.count ? "NamedTuple" : "dataclass";
    if (!value_is_builtin(has_options ? ITEM(marker, 0) : marker, required))
        fail_with_help(ev->cx, ast->span,
                       ast->type_params.count
                           ? "a struct takes no type parameters; define one for each type"
                           : "derive it from typing.NamedTuple alone, or give it @dataclass and no base",
                       "a class is not supported unless it is a plain NamedTuple or dataclass");
    if (ast->bases.count) return 0;

    bool is_frozen = has_options && value_truth(ITEM(marker, 1));
    bool is_ordered = has_options && value_truth(ITEM(marker, 2));
    unsigned traits = TRAIT_DATACLASS;
    if (!is_frozen) traits |= TRAIT_MUTABLE;
    if (!is_ordered) traits |= TRAIT_UNORDERED;
    return traits;
}

// Runs a statement of a class's body that is no field, and says whether it was one.
static bool run_member(Evaluator *ev, Scope *scope, Scope *members, const AstStmt *stmt) {
    if (stmt->kind == AST_DEF) {
        Scope *holder = scope_new(ev, scope);
        run_def(ev, holder, stmt->def);
        Value method = scope_find(holder, stmt->def->name);
        if (method.kind == VALUE_FUNCTION) method.def->closure = scope; // a method does not see its own name
        add_member(ev, stmt->def->span, members, stmt->def->name, method);
        return true;
    }
    if (stmt->kind != AST_ASSIGN || stmt->assign.targets.count > 1 || stmt->assign.targets.items[0]->kind != AST_NAME)
        fail_with_help(ev->cx, stmt->span, "write a field as `x: f32`",
                       "a struct may hold only annotated fields, methods and constants");
    if (!stmt->assign.annotation)
        add_member(ev, stmt->span, members, stmt->assign.targets.items[0]->text,
                   eval_expr(ev, members, stmt->assign.value));
    return !stmt->assign.annotation;
}

static bool can_be_field(const Type *type) {
    EACH(field, type->kind == TYPE_TUPLE ? type->fields : (Fields){0})
        if (!can_be_field(field.type)) return false;
    return is_number(type) || type->kind == TYPE_TUPLE || type->kind == TYPE_ARRAY || type == T_ANY_ARRAY;
}

void run_class(Evaluator *ev, Scope *scope, const AstDef *ast) {
    unsigned traits = class_traits(ev, scope, ast);
    AstDef *constructor = NEW(ev->arena, AstDef);
    *constructor = (AstDef){ast->name, ast->span};

    Fields fields = {0};
    Scope *members = scope_new(ev, scope);
    Map seen = {0};
    int64_t size = 0;
    EACH(stmt, ast->body) {
        if (stmt->kind == AST_PASS || stmt->kind == AST_EXPRESSION) continue;
        if (run_member(ev, scope, members, stmt)) continue;

        const AstExpr *name = stmt->assign.targets.items[0], *annotation = stmt->assign.annotation;
        Value written = annotation_value(ev, scope, annotation);
        const Type *type =
            is_any_array(written) ? T_ANY_ARRAY : annotation_from_value(ev, annotation->span, written, false).type;
        if (!can_be_field(type))
            fail_with_help(ev->cx, annotation->span,
                           "a field is a number or an array, or a tuple or struct of those; pass anything else beside "
                           "it, or in a plain tuple",
                           "a field cannot be %s", type->name);
        if (map_get(&seen, name->text)) fail_at(ev->cx, name->span, "duplicate field '%s'", name->text);
        if ((size += type_size(type)) > LARGEST_STRUCT)
            fail_at(ev->cx, name->span, "a struct can have at most %d KiB", LARGEST_STRUCT >> 10);
        if (fields.count && LAST(constructor->params).fallback && !stmt->assign.value)
            fail_at(ev->cx, name->span, "'%s' follows a field with a default, so it needs one too", name->text);

        map_set(ev->arena, &seen, name->text, ev);
        PUSH(ev->arena, fields, {name->text, type});
        PUSH(ev->arena, constructor->params, {name->text, name->span, .fallback = stmt->assign.value});
    }
    if (!fields.count) fail_at(ev->cx, ast->span, "a struct needs a field");

    Type *record = type_record(ev->cx, ast->name, fields);
    record->traits = traits;
    if (members->names.entries.count) map_set_at(ev->arena, &ev->classes, record, members);
    Value value = define_function(ev, scope, constructor);
    value.def->role = ROLE_RECORD;
    value.def->record = record;
    scope_set(ev, scope, ast->name, value);
}
