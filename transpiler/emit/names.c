// Chooses C's names for the user's variables, functions and types, and defines the types. A name is kept unless C or a
// header has a claim on it.
//
//     total      becomes      total
//     double                  double_
//     p.x                     p_x
//     def norm                blas_norm, in the module blas
#include "emit/printer.h"
#include "syntax/syntax.h"

#include <ctype.h>

static const char RESERVED[] =
    "alignas alignof and_eq asm auto bitand bitor bool case catch char char16_t char32_t "
    "char8_t co_await co_return co_yield compl "
    "concept const const_cast consteval constexpr constinit decltype default delete do "
    "double dynamic_cast enum explicit export extern "
    "false float friend goto inline int long mutable namespace new noexcept not_eq nullptr "
    "operator or_eq private protected public "
    "register reinterpret_cast requires restrict short signed sizeof static static_assert "
    "static_cast struct switch template this "
    "thread_local throw true typedef typeid typename typeof union unsigned using virtual "
    "void volatile wchar_t xor xor_eq "
    "errno stdin stdout stderr linux unix complex imaginary math_errhandling sched_priority "
    "printf fprintf dim3 threadIdx blockIdx "
    "blockDim gridDim warpSize NULL NAN INFINITY FILE EOF BUFSIZ L_tmpnam L_ctermid L_cuserid P_tmpdir";

static bool is_reserved(Printer *p, const char *name) {
    size_t length = strlen(name);
    static const char *const prefixes[] = {"ndt_", "NDT_", "cuda", "INT64_", "UINT64_", "INT32_", "M_"};
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i])) return true;
    if (is_one_of(name, RESERVED) || (length > 2 && same_text(name + length - 2, "_t") && strstr(name, "int")))
        return true;

    const Intrinsic *called = intrinsic_find(
        name[length - 1] == 'f' && !intrinsic_find(name) ? arena_string(p->arena, name, length - 1) : name);
    return called && called->form != FORM_TYPED && called->form != FORM_SUPPORT && !called->c_name;
}

static const char *ascii_name(Printer *p, const char *name) {
    Text text = {p->arena};
    for (const unsigned char *c = (const unsigned char *)name; *c;) {
        int extra = (*c >= 0xc0) + (*c >= 0xe0) + (*c >= 0xf0); // UTF-8's continuation bytes
        unsigned code = extra ? *c & (0x3fU >> extra) : *c;
        for (c++; extra-- && *c; c++) code = code << 6 | (*c & 0x3f);
        if (code == ']') continue; // a variable that stands for a member is named as in Python: p.x or t[0]
        if (code == '.' || code == '[')
            text_add_char(&text, '_');
        else if (code < 0x80)
            text_add_char(&text, (char)code);
        else
            text_format(&text, "u%04x", code);
    }
    return text_string(&text);
}

const char *member_name(Printer *p, const char *name) {
    name = ascii_name(p, name);
    if (name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1])))
        return arena_format(p->arena, "v%s", name);
    if (is_reserved(p, name)) return arena_format(p->arena, "%s_", name);
    bool could_be_macro = !strpbrk(name, "abcdefghijklmnopqrstuvwxyz") && (strlen(name) > 1 || same_text(name, "I"));
    if ((could_be_macro || p->program->includes.count) && !same_text(name, "defined"))
        map_set(p->arena, &p->shadowing, name, p);
    return name;
}

static const char *unused_name(Printer *p, const char *wanted, const Map *also_taken) {
    const char *name = wanted;
    // A large function can have thousands of temporaries with one name, so after a few tries the numbers jump.
    for (int n = 2; map_get(&p->globals, name) || map_get(also_taken, name);
         n = n == 9 ? also_taken->entries.count + 10 : n + 1)
        name = arena_format(p->arena, "%s_%d", wanted, n);
    return name;
}

const char *global_name(Printer *p, const char *name) {
    name = unused_name(p, ascii_name(p, arena_format(p->arena, "%s_%s", p->result.name, name)), &p->ever_local);
    map_set(p->arena, &p->globals, name, p);
    return name;
}

const char *export_name(Printer *p, const Export *export) {
    return arena_format(p->arena, "%s_%s", p->result.name, export->name);
}

const char *c_function_name(Printer *p, const char *name) {
    EACH(function, p->program->prototypes)
        if (!p->program->includes.count && same_text(function->name, name))
            return arena_format(p->arena, "c_function_%s", name);
    return name;
}

const char *declare_name(Printer *p, const Var *var) {
    const char *name = unused_name(p, member_name(p, var->name), &p->visible);
    map_set(p->arena, &p->visible, name, p);
    map_set(p->arena, &p->ever_local, name, p);
    map_set_at(p->arena, &p->local_names, var, (void *)name);
    PUSH(p->arena, p->scope, name);
    return name;
}

void leave_scope(Printer *p, int mark) {
    while (p->scope.count > mark) map_set(p->arena, &p->visible, p->scope.items[--p->scope.count], NULL);
}

const char *emit_module_name(Context *cx, const char *text) {
    if (syntax_is_name(text) && !same_text(text, "ndt")) return syntax_normal_name(cx, text);
    Text name = {&cx->arena};
    if (!isalpha((unsigned char)*text) || same_text(text, "ndt")) text_add(&name, "m_");
    for (; *text; text++) text_append(&name, isalnum((unsigned char)*text) ? text : "_", 1);
    return text_string(&name);
}

// A header's types are guarded, since a host may include the headers of several modules.
static const char *guard_type(Printer *p, const char *name, const char *definition) {
    Text guard = {p->arena};
    for (const char *c = name; *c; c++) text_add_char(&guard, (char)toupper(*c));
    text_format(&p->abi_types, "#ifndef %s_DEFINED\n#define %s_DEFINED\n%s#endif\n\n", guard.data, guard.data,
                definition);
    return name;
}

static const char *define_shared_type(Printer *p, const char *name, const char *members) {
    return guard_type(p, name, arena_format(p->arena, "typedef struct {\n%s} %s;\n", members, name));
}

// The header is printed first, so it gets the types that exports need and no others.
static const char *define_own_type(Printer *p, const char *name, const char *members) {
    name = global_name(p, name);
    text_format(p->result.header ? &p->own_types : &p->abi_types, "typedef struct {\n%s} %s;\n\n", members, name);
    return name;
}

static const char *struct_name(const Type *type) {
    return type->record ? type->record : "tuple";
}

static const char *define_struct(Printer *p, const Type *type) {
    Text members = {p->arena};
    EACH(field, type->fields) text_format(&members, "    %s;\n", declarator(p, field.type, member_name(p, field.name)));
    return define_own_type(p, struct_name(type), text_string(&members));
}

// On the CPU a vector may be read from wherever its lanes could be.
static const char *define_vector(Printer *p, const Type *type) {
    const char *lane = type_name(p, type->element),
               *name = arena_format(p->arena, "ndt_%sx%d", type->element->name, (int)type->length);
    int size = (int)type_size(type);
    if (is_native_vector(type, p->program->options.target)) {
        text_format(&p->own_types, "typedef %s %s __attribute__((vector_size(%d), aligned(%d), may_alias));\n\n", lane,
                    name, size, (int)type_size(type->element));
        return name;
    }

    int alignment = size < WIDEST_GPU_ACCESS ? size : WIDEST_GPU_ACCESS;
    const char *attribute = p->cuda ? arena_format(p->arena, "aligned(%d)", alignment) : "may_alias";
    text_format(&p->own_types, "typedef struct __attribute__((%s)) {\n    %s lanes[%d];\n} %s;\n\n", attribute, lane,
                (int)type->length, name);
    return name;
}

// Names one form of an array type. `kind` is "", "const_" or "input_".
static const char *array_name(Printer *p, const Type *type, const char *kind) {
    int rank = (int)type->length;
    if (is_real_or_complex_type(type->element))
        return arena_format(p->arena, "ndt_%sarray%d_%s", kind, rank, type->element->name);
    return global_name(p, arena_format(p->arena, "%sarray%d_%s", kind, rank, struct_name(type->element)));
}

static void define_array_form(Printer *p, const Type *type, const char *name, const char *definition) {
    if (is_real_or_complex_type(type->element))
        guard_type(p, name, definition);
    else
        text_format(p->result.header ? &p->own_types : &p->abi_types, "%s\n", definition);
}

// Defines an array type. One that is in the header also has a const form, to which C++ converts it, and a transparent
// union of the two, so that C accepts either. The plain form may have come from an earlier header, with no conversion.
static const char *define_array(Printer *p, const Type *type) {
    Arena *arena = p->arena;
    int rank = (int)type->length;
    const char *members = arena_format(arena, "%s;\n    int64_t shape[%d], strides[%d]; // strides are in elements\n",
                                       declarator(p, type->element, "*data"), rank, rank);
    const char *name = array_name(p, type, "");
    if (p->result.header) {
        define_array_form(p, type, name, arena_format(arena, "typedef struct {\n    %s} %s;\n", members, name));
        return name;
    }

    const char *fixed = array_name(p, type, "const_"), *input = array_name(p, type, "input_");
    Text shape = {arena}, strides = {arena};
    for (int axis = 0; axis < rank; axis++) {
        text_format(&shape, axis ? ", shape[%d]" : "shape[%d]", axis);
        text_format(&strides, axis ? ", strides[%d]" : "strides[%d]", axis);
    }

    define_array_form(p, type, fixed, arena_format(arena, "typedef struct {\n    const %s} %s;\n", members, fixed));
    define_array_form(
        p, type, name,
        arena_format(arena,
                     "typedef struct %s {\n    %s#ifdef __cplusplus\n#define %s_converts\n    operator %s() const {\n"
                     "        %s view = {data, {%s}, {%s}};\n        return view;\n    }\n#endif\n} %s;\n",
                     name, members, name, fixed, fixed, shape.data, strides.data, name));
    define_array_form(
        p, type, input,
        arena_format(
            arena,
            "#if defined(NDT_PLAIN_ARRAYS) || !defined(__GNUC__) || (defined(__cplusplus) && !defined(%s_converts))\n"
            "typedef %s %s;\n"
            "#elif defined(__cplusplus)\ntypedef %s %s;\n#else\n"
            "typedef union __attribute__((transparent_union)) {\n    %s writable;\n    %s read_only;\n} %s;\n#endif\n",
            name, name, input, fixed, input, name, fixed, input));
    map_set_at(arena, &p->input_types, type, (void *)input);
    return name;
}

static const char *define_type(Printer *p, const Type *type) {
    if (is_half(type)) return define_shared_type(p, ndt_dtypes[type->dtype].c_type, "    uint16_t bits;\n");
    if (is_complex(type))
        return define_shared_type(p, ndt_dtypes[type->dtype].c_type,
                                  arena_format(p->arena, "    %s real, imag;\n", type_name(p, part_type(type))));
    switch (type->kind) {
    case TYPE_VOID: return "void";
    case TYPE_NUMBER: return ndt_dtypes[type->dtype].c_type;
    case TYPE_STRING: return "const char *";
    case TYPE_POINTER: return declarator(p, type->element, "*");
    case TYPE_TUPLE: return define_struct(p, type);
    case TYPE_VECTOR: return define_vector(p, type);
    case TYPE_ARRAY: return define_array(p, type);
    default: return type->kind == TYPE_OPAQUE && type->is_support ? use_support(p, type->name) : type->name;
    }
}

const char *type_name(Printer *p, const Type *type) {
    const char *name = map_get_at(&p->type_names, type);
    if (!name) map_set_at(p->arena, &p->type_names, type, (void *)(name = define_type(p, type)));
    return name;
}

const char *input_type_name(Printer *p, const Type *array) {
    type_name(p, array);
    return map_get_at(&p->input_types, array);
}

const char *declarator(Printer *p, const Type *type, const char *name) {
    if (type->kind == TYPE_BUFFER)
        return declarator(p, type->element, arena_format(p->arena, "%s[%lld]", name, (long long)type->length));
    const char *base = type_name(p, type);
    return arena_format(p->arena, base[strlen(base) - 1] == '*' ? "%s%s" : "%s %s", base, name);
}

const char *string_literal(Printer *p, const char *text) {
    Text out = {p->arena};
    text_add_char(&out, '"');
    for (const char *c = text; *c; c++) {
        if (*c == '"' || *c == '\\' || (*c == '?' && c > text && c[-1] == '?'))
            text_format(&out, "\\%c", *c);
        else if (*c == '\n' || *c == '\t')
            text_add(&out, *c == '\n' ? "\\n" : "\\t");
        else if (!isprint((unsigned char)*c))
            text_format(&out, "\\%03o", (unsigned char)*c);
        else
            text_add_char(&out, *c);
    }
    text_add_char(&out, '"');
    return out.data;
}
