// Makes and interns types, lays them out as C does, and applies the rules by which numbers mix.
#include "ir/types.h"

#include <limits.h>
#include <math.h>

enum { LONGEST_NAME = 200, MOST_LEAVES = 1 << 16 };

#define COMPLEX_TYPE(name, dtype, part)                                                                                \
    {TYPE_TUPLE,                                                                                                       \
     name,                                                                                                             \
     dtype,                                                                                                            \
     .fields = {(Field[]){{"real", part}, {"imag", part}}, 2, 0},                                                      \
     .record = (name),                                                                                                 \
     .traits = TRAIT_COMPLEX | TRAIT_DATACLASS | TRAIT_UNORDERED}

const Type NUMBER_TYPES[NDT_DTYPE_COUNT] = {
#define X(id, name, ...) [NDT_##id] = {TYPE_NUMBER, name, NDT_##id},
    NDT_REAL_DTYPES(X)
#undef X
#define X(id, name, ...) [NDT_##id] = COMPLEX_TYPE(name, NDT_##id, &NUMBER_TYPES[NDT_##id - NDT_C64 + NDT_F32]),
        NDT_COMPLEX_DTYPES(X)
#undef X
};

const Type WEAK_FLOAT_TYPE = {TYPE_NUMBER, "f64", .dtype = NDT_F64};
const Type WEAK_COMPLEX_TYPE = COMPLEX_TYPE("complex", NDT_C128, T_WEAK);
const Type VOID_TYPE = {TYPE_VOID, "None"};
const Type STRING_TYPE = {TYPE_STRING, "str"};
const Type DIM3_TYPE = {TYPE_OPAQUE, "dim3"};
const Type STREAM_TYPE = {TYPE_OPAQUE, "cudaStream_t"};
const Type TENSOR_MAP_TYPE = {TYPE_OPAQUE, "ndt_TensorMap", .is_support = true};

static const Type *intern(Context *cx, const char *key, Type type) {
    Type *found = map_get(&cx->types, key);
    if (!found) {
        found = NEW(&cx->arena, Type);
        *found = type;
        map_set(&cx->arena, &cx->types, key, found);
    }
    return found;
}

static const Type *container(Context *cx, TypeKind kind, const Type *element, int64_t length, const char *name) {
    const char *key = arena_format(&cx->arena, "%s%p %lld", name, (const void *)element, (long long)length);
    return intern(cx, key, (Type){kind, name, .element = element, .length = length});
}

const Type *type_pointer(Context *cx, const Type *element) {
    return container(cx, TYPE_POINTER, element, 0, arena_format(&cx->arena, "list[%s]", element->name));
}

const Type *type_buffer_pointer(Context *cx, const Type *buffer) {
    return container(cx, TYPE_POINTER, buffer->element, buffer->length, type_pointer(cx, buffer->element)->name);
}

const Type *type_array(Context *cx, const Type *element, int rank) {
    return container(cx, TYPE_ARRAY, element, rank, arena_format(&cx->arena, "Array%d[%s]", rank, element->name));
}

const Type *type_buffer(Context *cx, const Type *element, int64_t length) {
    const char *name = arena_format(&cx->arena, "Annotated[list[%s], %lld]", element->name, (long long)length);
    return container(cx, TYPE_BUFFER, element, length, name);
}

const Type *type_vector(Context *cx, const Type *element, int64_t lanes) {
    return container(cx, TYPE_VECTOR, element, lanes,
                     arena_format(&cx->arena, "Vector[%s, %d]", element->name, (int)lanes));
}

const Type *type_mask(Context *cx, const Type *vector) {
    return type_vector(cx, &NUMBER_TYPES[NDT_I8 + __builtin_ctz((unsigned)type_bits(vector->element) / 8)],
                       vector->length);
}

const Type *type_tuple(Context *cx, Fields fields) {
    Text name = {&cx->arena}, key = {&cx->arena};
    Fields numbered = {0};
    int64_t leaves = 0;
    EACH(field, fields) {
        // Nesting can double a name's length at each level.
        if (name.length < LONGEST_NAME)
            text_format(&name, "%s%.*s", field_index ? ", " : "", LONGEST_NAME, field.type->name);
        leaves += field.type->kind == TYPE_TUPLE && !field.type->record ? field.type->leaves : 1;
        text_format(&key, "%p,", (const void *)field.type);
        PUSH(&cx->arena, numbered, {arena_format(&cx->arena, "item%d", field_index), field.type});
    }

    if (leaves > MOST_LEAVES) fail_at(cx, cx->latest, "a tuple can hold at most %d values at run time", MOST_LEAVES);
    const char *spelled =
        arena_format(&cx->arena, "tuple[%s%s]", text_string(&name), name.length < LONGEST_NAME ? "" : "...");
    return intern(cx, text_string(&key), (Type){TYPE_TUPLE, spelled, .fields = numbered, .leaves = (int)leaves});
}

Type *type_record(Context *cx, const char *name, Fields fields) {
    Type *type = NEW(&cx->arena, Type);
    *type = (Type){TYPE_TUPLE, name, .fields = fields, .record = name};
    return type;
}

const Type *type_opaque(Context *cx, const char *c_name) {
    return intern(cx, c_name, (Type){TYPE_OPAQUE, c_name});
}

const Type *type_support(Context *cx, const char *c_name) {
    return intern(cx, c_name, (Type){TYPE_OPAQUE, c_name, .is_support = true});
}

typedef struct {
    int64_t size, alignment;
} Extent;

static int64_t round_up(int64_t size, int64_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

// Gives a type's size and alignment. Of a struct it counts only the first `count` fields, with no padding after them.
static Extent extent_of(const Type *type, int count) {
    int64_t size = is_number(lane_type(type)) ? type_bits(lane_type(type)) / 8 : (int64_t)sizeof(void *);
    if (type == T_TENSOR_MAP) return (Extent){128, 64};
    if (is_vector(type)) return (Extent){size * type->length, size};
    if (type->kind != TYPE_TUPLE) return (Extent){size, size};

    Extent whole = {0, 1};
    for (int i = 0; i < count && i < type->fields.count; i++) {
        Extent member = extent_of(type->fields.items[i].type, INT_MAX);
        whole.size = round_up(whole.size, member.alignment) + round_up(member.size, member.alignment);
        if (member.alignment > whole.alignment) whole.alignment = member.alignment;
    }
    return whole;
}

int64_t type_size(const Type *type) {
    Extent extent = extent_of(type, INT_MAX);
    return round_up(extent.size, extent.alignment);
}

int64_t type_offset(const Type *tuple, int field) {
    return extent_of(tuple, field + 1).size - type_size(tuple->fields.items[field].type);
}

bool type_is_mutable(const Type *type) {
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields)
            if (type_is_mutable(field.type)) return true;
    return has_trait(type, TRAIT_MUTABLE);
}

bool type_is_plain(const Type *type) {
    if (type->kind != TYPE_TUPLE) return is_number(type);
    EACH(field, type->fields)
        if (!type_is_plain(field.type)) return false;
    return true;
}

bool type_is_storable(const Type *type) {
    return type_is_plain(type) || is_vector(type) || type->kind == TYPE_POINTER || type == T_TENSOR_MAP;
}

bool type_refers(const Type *type) {
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields)
            if (type_refers(field.type)) return true;
    return type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY || type->kind == TYPE_BUFFER;
}

BigInt type_highest(const Type *type) {
    return ((BigInt)1 << ndt_dtypes[type->dtype].precision) - 1;
}

BigInt type_lowest(const Type *type) {
    return is_signed(type) ? -type_highest(type) - 1 : 0;
}

bool type_holds(const Type *type, BigInt value) {
    return value >= type_lowest(type) && value <= type_highest(type);
}

BigInt type_wrap(const Type *type, BigInt value) {
    uint64_t place = 0;
    ndt_store_integer(type->dtype, &place, value);
    return ndt_load_integer(type->dtype, &place);
}

BigInt type_saturate(const Type *type, double value) {
    if (type == T_BOOL) return value != 0;
    if (isnan(value)) return 0;
    if (value <= (double)type_lowest(type)) return type_lowest(type);
    return value >= (double)(type_highest(type) + 1) ? type_highest(type) : (BigInt)value;
}

double type_round_integer(const Type *type, BigInt value) {
    // `unit` is the lowest bit that a double is sure to keep. It becomes a sticky bit for those below it.
    BigInt unit = 1;
    while (is_half(type) && (value < 0 ? -value : value) / unit >> 50) unit *= 2;
    if (value & (unit - 1)) value = (value & -unit) | unit;
    return ndt_round_real(type->dtype, type == T_F32 ? (double)(float)value : (double)value);
}

const Type *type_promote(const Type *type) {
    if (!is_number(type) || type_bits(type) >= 32) return type;
    return is_float(type) ? T_F32 : T_I32;
}

static const Type *mix_numbers(const Type *a, const Type *b) {
    if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
    if (a == T_WEAK || a == T_BOOL) return b;
    if (b == T_WEAK || b == T_BOOL) return a;
    const Type *wider = type_bits(a) > type_bits(b) ? a : b;
    if (is_float(a)) return type_bits(a) == type_bits(b) ? T_F32 : wider;
    if (is_signed(a) == is_signed(b)) return wider;

    const Type *with_sign = is_signed(a) ? a : b;
    const Type *without = is_signed(a) ? b : a;
    if (without == T_U64) return T_U64;
    return type_bits(with_sign) > type_bits(without) ? with_sign : &NUMBER_TYPES[without->dtype - NDT_U8 + NDT_I16];
}

const Type *type_complex(const Type *real) {
    if (real == T_WEAK) return T_WEAK_COMPLEX;
    return type_promote(real) == T_F32 ? T_C64 : T_C128;
}

const Type *type_mix(Context *cx, const Type *a, const Type *b) {
    if (a == b) return a;
    if (is_number(a) && is_number(b)) return mix_numbers(a, b);
    if (is_real_or_complex_type(a) && is_real_or_complex_type(b))
        return type_complex(type_mix(cx, part_type(a), part_type(b)));
    if (a->kind == TYPE_POINTER && b->kind == TYPE_POINTER && a->element == b->element)
        return type_pointer(cx, a->element);
    if (a->kind != TYPE_TUPLE || b->kind != TYPE_TUPLE || a->fields.count != b->fields.count || a->record || b->record)
        return NULL;
    Fields fields = {0};
    EACH(field, a->fields) {
        field.type = type_mix(cx, field.type, b->fields.items[field_index].type);
        if (!field.type) return NULL;
        PUSH(&cx->arena, fields, field);
    }
    return type_tuple(cx, fields);
}

const Type *type_of_literal(BigInt value, const Type *other) {
    if (other && (is_float(other) || (other != T_BOOL && type_holds(other, value)))) return other;
    if (other && type_bits(other) < 32 && type_holds(T_I32, value)) return T_I32;
    if (type_holds(T_I64, value)) return T_I64;
    return type_holds(T_U64, value) ? T_U64 : NULL;
}
