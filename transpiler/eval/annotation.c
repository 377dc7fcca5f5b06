// Turns the values that annotations evaluate to into types and storage attributes:
//
//     Array2[f32]                              to    a two-dimensional array of f32
//     list[f32]                                to    a pointer to f32
//     Annotated[list[f32], 8, "__shared__"]    to    a buffer of 8 f32 in shared memory
#include "eval/internal.h"
#include "syntax/syntax.h"

#include <ctype.h>
#include <stdlib.h>

// In bytes, this is all that a CUDA thread may have, and it is safe on a CPU thread's stack.
enum { LARGEST_LOCAL_ARRAY = 512 << 10 };
enum { MOST_LANES = 64 };

const Type *value_number_type(Value value, bool c_numbers) {
    if (value.kind == VALUE_TYPE) return is_real_or_complex_type(value.type) ? value.type : NULL;
    if (value.kind == VALUE_BUILTIN && value.type && c_numbers) return value.type;
    if (value_is_builtin(value, "int")) return c_numbers ? T_I32 : T_I64;
    if (value_is_builtin(value, "float")) return c_numbers ? T_F32 : T_F64;
    if (value_is_builtin(value, "complex")) return T_C128;
    return value_is_builtin(value, "bool") ? T_BOOL : NULL;
}

// C's integer keywords may come in any order, and most are optional.
static const Type *type_from_c_words(Strings words) {
    static const struct {
        const char *word;
        ndt_dtype dtype;
    } aliases[] = {{"size_t", NDT_U64}, {"ptrdiff_t", NDT_I64}, {"_Bool", NDT_BOOL}};
    const char *only = words.count == 1 ? words.items[0] : "";
    for (int i = 0; i < NDT_DTYPE_COUNT; i++)
        if (same_text(only, ndt_dtypes[i].ctype) || same_text(only, ndt_dtypes[i].c_type)) return &NUMBER_TYPES[i];
    for (int i = 0; i < COUNT_OF(aliases); i++)
        if (same_text(only, aliases[i].word)) return &NUMBER_TYPES[aliases[i].dtype];
    EACH(word, words)
        if (!is_one_of(word, "signed unsigned char short int long")) return same_text(only, "void") ? T_VOID : NULL;
    if (!words.count) return NULL;

    int dtype = NDT_I32;
    if (strings_contain(words, "char"))
        dtype = NDT_I8;
    else if (strings_contain(words, "short"))
        dtype = NDT_I16;
    else if (strings_contain(words, "long"))
        dtype = NDT_I64;
    if (strings_contain(words, "unsigned")) dtype += NDT_U8 - NDT_I8;
    return &NUMBER_TYPES[dtype];
}

const Type *type_from_c(Evaluator *ev, const char *spelling) {
    Strings words = {0};
    const char *at = spelling + strspn(spelling, " ");
    for (; *at && *at != '*'; at += strspn(at, " ")) {
        const char *word = arena_string(ev->arena, at, strcspn(at, " *"));
        if (!same_text(word, "const")) PUSH(ev->arena, words, word);
        at += strlen(word);
    }

    const Type *type = at[strspn(at, "* ")] || strlen(at) > 8 ? NULL : type_from_c_words(words);
    if (same_text(at, "*") && starts_with(spelling, "const char")) return T_STRING;
    for (; type && *at; at++)
        if (*at == '*') type = type_pointer(ev->cx, type);
    return type;
}

void require_c_attribute(Evaluator *ev, Span span, const char *text) {
    int depth = 0;
    bool sound = isalpha((unsigned char)*text) || *text == '_';
    for (const char *c = text; *c && sound; c++) {
        depth += (*c == '(') - (*c == ')');
        sound = depth >= 0 && (isalnum((unsigned char)*c) || strchr(depth ? "_ (),*+-=\"." : "_ )", *c));
    }
    if (!sound || depth) fail_at(ev->cx, span, "%s is not a C attribute", value_repr(ev, value_string(text)));
}

static const Type *type_from_value(Evaluator *ev, Span span, Value value, bool c_numbers) {
    return annotation_from_value(ev, span, value, c_numbers).type;
}

static int read_alignment(Evaluator *ev, Span span, const char *attribute) {
    char *end = NULL;
    long bytes = strtol(strrchr(attribute, '(') + 1, &end, 10);
    if (bytes < 1 || bytes > LARGEST_ALIGNMENT || bytes & (bytes - 1) || end[strspn(end, ")")])
        fail_with_help(ev->cx, span, "give it a string of its own, such as f\"__align__({N})\"",
                       "an alignment is a power of two up to %d, in digits", LARGEST_ALIGNMENT);
    return (int)bytes;
}

static unsigned qualifier_named(const char *word) {
    if (is_one_of(word, "restrict __restrict __restrict__")) return QUALIFIER_RESTRICT;
    if (same_text(word, "volatile")) return QUALIFIER_VOLATILE;
    if (same_text(word, "__shared__")) return QUALIFIER_SHARED;
    if (same_text(word, "extern")) return QUALIFIER_EXTERN;
    return same_text(word, "static") ? QUALIFIER_STATIC : 0;
}

// Reads the C attributes in one string of an Annotated. Other keywords are refused, since a variable whose type they
// changed would not mean what it does in Python.
static void add_attributes(Evaluator *ev, Span span, Annotation *annotation, const char *text) {
    for (const char *at = text; *at; at += strspn(at, " ")) {
        const char *word = arena_string(ev->arena, at, at[strcspn(at, " (")] == '(' ? strlen(at) : strcspn(at, " "));
        if (is_one_of(word, "const constexpr"))
            annotation->is_const = true;
        else if (same_text(word, "uninitialized"))
            annotation->is_uninitialized = true;
        else if (starts_with(word, "__align__(") || starts_with(word, "alignas(") ||
                 starts_with(word, "__attribute__((aligned("))
            annotation->storage.alignment = read_alignment(ev, span, word);
        else if (qualifier_named(word))
            annotation->storage.qualifiers |= qualifier_named(word);
        else if (strchr(word, '('))
            PUSH(ev->arena, annotation->storage.attributes, word);
        else if (!same_text(word, "register"))
            fail_with_help(ev->cx, span,
                           "a variable can be const, volatile, __restrict__, __shared__, uninitialized or __align__(N)",
                           "the attribute '%s' is not supported on a variable", word);
        at += strlen(word);
    }
}

static Annotation annotated(Evaluator *ev, Span span, Values args, bool c_numbers) {
    Annotation annotation = annotation_from_value(ev, span, args.items[0], c_numbers);
    for (int i = 1; i < args.count; i++) {
        Value extra = args.items[i];
        if (extra.kind == VALUE_STRING) {
            require_c_attribute(ev, span, extra.text);
            add_attributes(ev, span, &annotation, extra.text);
            continue;
        }

        if (annotation.type->kind != TYPE_POINTER || annotation.type->element == T_VOID || !value_is_int(extra))
            fail_at(ev->cx, span, "Annotated takes C attributes as strings, and one constant length for a list[T]");
        int longest = (int)(LARGEST_LOCAL_ARRAY / type_size(annotation.type->element));
        if (extra.integer < 1 || extra.integer > longest)
            fail_at(ev->cx, span, "this array's length must be from 1 to %d, not %s", longest, value_repr(ev, extra));
        annotation.type = type_buffer(ev->cx, annotation.type->element, (int64_t)extra.integer);
    }
    return annotation;
}

const Type *checked_vector_type(Evaluator *ev, Span span, const Type *element, BigInt lanes) {
    if (lanes < 1 || lanes > MOST_LANES || lanes & (lanes - 1))
        fail_at(ev->cx, span, "a vector's lanes must number a power of two up to %d, not %s", MOST_LANES,
                value_repr(ev, value_int(lanes)));
    return type_vector(ev->cx, element, (int64_t)lanes);
}

static const Type *vector_type(Evaluator *ev, Span span, Values args, bool c_numbers) {
    const Type *element = type_from_value(ev, span, args.items[0], c_numbers);
    if (!is_number(element) || element == T_BOOL || args.count > 2)
        fail_at(ev->cx, span, "Vector takes a real number type other than bool, and a count of lanes");
    return checked_vector_type(ev, span, element,
                               args.count == 2 ? expect_int(ev, span, args.items[1])
                                               : ev->machine.vector_bytes / type_size(element));
}

static const Type *generic_type(Evaluator *ev, Span span, const char *origin, Values args, bool c_numbers) {
    if (is_one_of(origin, "tuple Tuple")) {
        Fields fields = {0};
        EACH(arg, args) {
            const Type *type = type_from_value(ev, span, arg, c_numbers);
            if (type == T_VOID || type->kind == TYPE_BUFFER)
                fail_at(ev->cx, span, "a tuple cannot hold %s", type->name);
            PUSH(ev->arena, fields, {NULL, type});
        }
        if (!fields.count) fail_at(ev->cx, span, "a tuple needs an item");
        return type_tuple(ev->cx, fields);
    }
    if (same_text(origin, "Vector")) return vector_type(ev, span, args, c_numbers);

    bool is_array = starts_with(origin, "Array");
    if (!is_array && !is_one_of(origin, "list List")) return NULL;
    if (args.count != 1) fail_at(ev->cx, span, "%s takes one element type", origin);
    const Type *element = type_from_value(ev, span, args.items[0], c_numbers);
    if (is_array ? !type_is_plain(element) : !type_is_storable(element) && element != T_VOID)
        fail_at(ev->cx, span, "the elements of %s must be numbers or structs, not %s", origin, element->name);
    return is_array ? type_array(ev->cx, element, origin[5] - '0') : type_pointer(ev->cx, element);
}

Annotation annotation_from_value(Evaluator *ev, Span span, Value value, bool c_numbers) {
    guard_stack(ev->cx, span);
    const Type *type = value.kind == VALUE_TYPE ? value.type : value_number_type(value, c_numbers);
    if (value.kind == VALUE_NONE) type = T_VOID;
    if (value_is_builtin(value, "str")) type = T_STRING;
    if (value.kind == VALUE_FUNCTION) type = value.def->record;
    if (value.kind == VALUE_GENERIC && ITEM(value, 0).kind == VALUE_BUILTIN && value.items->count > 1) {
        const char *origin = ITEM(value, 0).builtin->name;
        Values args = {value.items->items + 1, value.items->count - 1, 0};
        if (same_text(origin, "Annotated")) return annotated(ev, span, args, c_numbers);
        if (same_text(origin, "Final")) return (Annotation){type_from_value(ev, span, args.items[0], c_numbers), true};
        type = generic_type(ev, span, origin, args, c_numbers);
    }
    if (type) return (Annotation){type};

    const char *text = value_repr(ev, value), *help = NULL;
    if (value.kind == VALUE_BUILTIN && (starts_with(text, "Array") || is_one_of(text, "list Vector")))
        help = arena_format(ev->arena, "name the elements' type, as in %s[f32]", text);
    if (starts_with(text, "Optional")) help = "a value has one type; where there may be none, pass a bool beside it";
    if (is_one_of(text, "dict set")) help = "use a tuple, a struct or an array";
    if (value.kind == VALUE_TUPLE) help = "for a choice of types use a type parameter, as in f[T: Float](x: T)";
    fail_with_help(ev->cx, span, help, "%s is not a type that a kernel can use", text);
}

Value annotation_value(Evaluator *ev, Scope *scope, const AstExpr *expr) {
    if (expr->kind == AST_STRING) expr = syntax_parse_string(ev->cx, "the annotation", expr->text, expr->span);
    return eval_expr(ev, scope, expr);
}

Annotation eval_annotation(Evaluator *ev, Scope *scope, const AstExpr *expr, bool c_numbers) {
    return annotation_from_value(ev, expr->span, annotation_value(ev, scope, expr), c_numbers);
}
