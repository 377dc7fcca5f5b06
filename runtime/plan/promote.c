// Chooses an op's instance from its arguments. The inputs that share a type parameter form a group, and are promoted
// together. A plain number has no dtype, and takes that of the arrays beside it if they are of its kind or a higher
// one.
//
//     add(i8 array, u8 array)      i16, the first dtype that holds both
//     add(f32 array, i64 array)    f32, since a float array wins over any integer
//     add(u8 array, 1)             u8
//     add(u8 array, 0.5)           f64
//     add(f32 array, 1j)           complex64
//     sqrt(i16 array)              f32, the first dtype of sqrt's that holds i16
#include "runtime/plan/promote.h"

#include <string.h>

// The order in which NumPy tries its own instances, and then bf16, which it lacks.
static const ndt_dtype LADDER[] = {NDT_BOOL, NDT_I8,  NDT_U8,  NDT_I16, NDT_U16,  NDT_I32, NDT_U32, NDT_I64,
                                   NDT_U64,  NDT_F16, NDT_F32, NDT_F64, NDT_BF16, NDT_C64, NDT_C128};

// The complex dtype that holds another dtype. As beside a float array, an integer array gives way.
static ndt_dtype complex_of(ndt_dtype dtype) {
    return ndt_part_dtype(dtype) == NDT_F64 ? NDT_C128 : NDT_C64;
}

// NumPy's "safe" casts, by which any integer fits in f64.
static bool fits_in(ndt_dtype from, ndt_dtype to) {
    if (ndt_is_complex(from) || ndt_is_complex(to))
        return ndt_is_complex(to) && fits_in(ndt_part_dtype(from), ndt_part_dtype(to));
    const ndt_dtype_info *a = &ndt_dtypes[from], *b = &ndt_dtypes[to];
    if (from == to || from == NDT_BOOL || to == NDT_F64) return true;
    return a->size < b->size && (b->kind == 'f' || a->kind == b->kind || a->kind == 'u');
}

static ndt_status promote_pair(ndt_dtype a, ndt_dtype b, ndt_dtype *both) {
    if (ndt_is_complex(a) || ndt_is_complex(b)) {
        *both = complex_of(a) == NDT_C128 ? NDT_C128 : complex_of(b);
        return NDT_OK;
    }
    *both = ndt_is_inexact(a) ? a : b;
    if (a == b || ndt_is_inexact(a) != ndt_is_inexact(b)) return NDT_OK;
    for (int i = 0; i < NDT_DTYPE_COUNT; i++) {
        *both = LADDER[i];
        if (ndt_is_inexact(*both) == ndt_is_inexact(a) && fits_in(a, *both) && fits_in(b, *both)) return NDT_OK;
    }
    return NDT_REFUSE_AS(NDT_BAD_TYPE, "no integer type holds both %s and %s; convert one of them", ndt_dtypes[a].name,
                         ndt_dtypes[b].name);
}

// The dtypes are taken from the highest down, so floats come first, and the integers beside a float need no common type
// of their own.
ndt_status ndt_promote(unsigned dtypes, ndt_dtype *common) {
    *common = 31 - __builtin_clz(dtypes | 1);
    for (int dtype = (int)*common - 1; dtypes & (dtypes - 1) && dtype >= 0; dtype--)
        if (dtypes >> dtype & 1) NDT_TRY(promote_pair(*common, dtype, common));
    return NDT_OK;
}

// What the inputs that share a type parameter bring to it.
typedef struct {
    unsigned arrays;         // a bit for the dtype of each array
    ndt_operand_kind number; // the highest kind among the numbers
    ndt_dtype dtype;
} Group;

// Promotes the group that starts at input `first`. With `heeds_numbers`, a number that has a dtype of its own counts as
// an array.
static ndt_status gather(const ndt_op_info *op, const ndt_operand *args, int first, bool heeds_numbers, Group *group) {
    *group = (Group){0};
    bool is_huge = false;
    for (int k = first; k < op->input_count; k++) {
        if (k != first && op->params[k].group != first) continue;
        ndt_dtype own = args[k].kind == NDT_OPERAND_ARRAY || heeds_numbers ? ndt_operand_dtype(args[k]) : NDT_STRUCT;
        if (own != NDT_STRUCT) {
            group->arrays |= 1U << own;
            continue;
        }
        if (args[k].kind > group->number) group->number = args[k].kind;
        is_huge |= args[k].kind == NDT_OPERAND_UINT && args[k].integer < 0;
    }
    NDT_TRY(ndt_promote(group->arrays, &group->dtype));
    if (group->number == NDT_OPERAND_COMPLEX)
        group->dtype = ndt_is_inexact(group->dtype) ? complex_of(group->dtype) : NDT_C128;
    else if (group->number == NDT_OPERAND_REAL && !ndt_is_inexact(group->dtype))
        group->dtype = NDT_F64;
    else if (group->number > NDT_OPERAND_BOOL && group->dtype == NDT_BOOL)
        group->dtype = is_huge ? NDT_U64 : NDT_I64;
    return NDT_OK;
}

static bool suits(const Group *group, ndt_dtype dtype, bool may_round) {
    if (ndt_is_complex(group->dtype) && !ndt_is_complex(dtype)) return false;
    if (ndt_is_inexact(group->dtype) ? !ndt_is_inexact(dtype) : group->dtype != NDT_BOOL && dtype == NDT_BOOL)
        return false;
    for (ndt_dtype held = NDT_BOOL; held <= NDT_C128; held++)
        if (group->arrays >> held & 1 && !fits_in(held, dtype) &&
            !(may_round && ndt_is_inexact(dtype) && !ndt_is_inexact(held)))
            return false;
    return true;
}

// Moves the group to one of the `allowed` dtypes, and says whether any will do. Arrays take the first that holds them
// all. Numbers alone, and integers that no allowed float holds, take the widest.
static bool settle(Group *group, unsigned allowed) {
    static const ndt_dtype widest[] = {NDT_I64, NDT_I32, NDT_U64,  NDT_U32, NDT_I16,  NDT_U16,  NDT_I8, NDT_U8,
                                       NDT_F64, NDT_F32, NDT_BF16, NDT_F16, NDT_BOOL, NDT_C128, NDT_C64};
    if (allowed >> group->dtype & 1) return true;
    for (int may_round = !(group->arrays >> group->dtype & 1) && group->arrays <= 1; may_round < 2; may_round++) {
        for (int i = 0; i < NDT_DTYPE_COUNT; i++) {
            ndt_dtype dtype = (may_round ? widest : LADDER)[i];
            if (!(allowed >> dtype & 1) || !suits(group, dtype, may_round)) continue;
            group->dtype = dtype;
            return true;
        }
    }
    return false;
}

static ndt_status refuse_dtype(const char *name, unsigned dtypes, ndt_dtype dtype) {
    char allowed[12 * NDT_DTYPE_COUNT] = "", *end = allowed;
    for (int i = 0; i < NDT_DTYPE_COUNT; i++) {
        if (!(dtypes >> i & 1)) continue;
        if (end != allowed) end = stpcpy(end, dtypes >> (i + 1) ? ", " : " or ");
        end = stpcpy(end, ndt_dtypes[i].name);
    }
    return NDT_REFUSE_AS(NDT_BAD_TYPE, "'%s' must be %s, not %s", name, allowed, ndt_dtypes[dtype].name);
}

static ndt_status choose_dtype(const ndt_op_info *op, const ndt_operand *args, int k, unsigned allowed,
                               uint8_t *dtype) {
    Group group;
    if (gather(op, args, k, true, &group) || !settle(&group, allowed)) {
        NDT_TRY(gather(op, args, k, false, &group));
        if (!settle(&group, allowed)) return refuse_dtype(op->params[k].name, allowed, group.dtype);
    }
    *dtype = (uint8_t)group.dtype;
    return NDT_OK;
}

static int find_instance(const ndt_op_info *op, const uint8_t *wanted) {
    int count = op->input_count + op->option_count;
    for (int instance = 0; instance < op->instance_count; instance++) {
        const uint8_t *row = ndt_op_instance(op, instance);
        int k = 0;
        while (k < count && (row[k] == wanted[k] || (k < op->input_count && op->params[k].group == NDT_NO_GROUP))) k++;
        if (k == count) return instance;
    }
    return -1;
}

static bool holds_group(const ndt_op_info *op, const ndt_operand *args, int first, ndt_dtype dtype) {
    for (int k = first; k < op->input_count; k++)
        if (op->params[k].group == first &&
            (args[k].kind == NDT_OPERAND_ARRAY ? !fits_in(args[k].array->view.dtype, dtype)
                                               : !ndt_dtype_holds(dtype, ndt_operand_integer(args[k]))))
            return false;
    return true;
}

// An integer that the arrays' dtype cannot hold moves the work to 64 bits, if that changes no result. So, as in NumPy,
// u8 can be compared with 256 or divided by it, but not added to it.
static int widen_for_numbers(const ndt_op_info *op, const ndt_operand *args, uint8_t *wanted, int instance) {
    int count = op->input_count + op->option_count;
    bool widens = false;
    for (int k = 0; k < op->input_count; k++) {
        if (op->params[k].group != k || ndt_is_inexact(wanted[k]) || holds_group(op, args, k, wanted[k])) continue;
        ndt_dtype wide = holds_group(op, args, k, NDT_I64) ? NDT_I64 : NDT_U64;
        if (!holds_group(op, args, k, wide)) return instance;
        for (int other = k; other < op->input_count; other++)
            if (op->params[other].group == k) wanted[other] = (uint8_t)wide;
        widens = true;
    }
    int wider = widens ? find_instance(op, wanted) : -1;
    bool is_alike = wider >= 0 && !memcmp(ndt_op_instance(op, wider) + count, ndt_op_instance(op, instance) + count,
                                          (size_t)op->output_count);
    return is_alike ? wider : instance;
}

bool ndt_half_would_round(ndt_operand operand, ndt_dtype dtype) {
    if (dtype != NDT_F16 && dtype != NDT_BF16) return false;
    if (operand.kind == NDT_OPERAND_ARRAY)
        return !ndt_is_inexact(operand.array->view.dtype) && !fits_in(operand.array->view.dtype, dtype);
    return operand.kind != NDT_OPERAND_REAL &&
           ndt_round_real(dtype, ndt_operand_real(operand)) != ndt_operand_real(operand);
}

int ndt_op_widen_halves(const ndt_op_info *op, const ndt_operand *args, int instance) {
    const uint8_t *row = ndt_op_instance(op, instance);
    unsigned groups = 0;
    for (int k = 0; k < op->input_count; k++)
        if (op->params[k].group != NDT_NO_GROUP && ndt_half_would_round(args[k], row[k]))
            groups |= 1U << op->params[k].group;
    if (!groups) return instance;
    uint8_t wanted[NDT_MOST_OPERANDS];
    for (int k = 0; k < op->input_count + op->option_count; k++) {
        unsigned group = k < op->input_count ? op->params[k].group : NDT_NO_GROUP;
        wanted[k] = group != NDT_NO_GROUP && groups >> group & 1 ? NDT_F32 : row[k];
    }
    int wider = find_instance(op, wanted);
    return wider < 0 ? instance : wider;
}

// The fast path for the usual case: every input is an array, and they have exactly the dtypes of an instance.
static bool find_exact(const ndt_op_info *op, const ndt_operand *args, int *found) {
    if (op->option_count) return false;
    for (int k = 0; k < op->input_count; k++)
        if (args[k].kind != NDT_OPERAND_ARRAY) return false;
    ndt_dtype first = args[0].array->view.dtype;
    for (int instance = 0; instance < op->instance_count; instance++) {
        const uint8_t *row = ndt_op_instance(op, instance);
        if (row[0] != first) continue;
        int k = 1;
        while (k < op->input_count && args[k].array->view.dtype == row[k]) k++;
        if (k < op->input_count) continue;
        *found = instance;
        return true;
    }
    return false;
}

ndt_status ndt_op_resolve(const ndt_op_info *op, const ndt_operand *args, int *instance) {
    if (find_exact(op, args, instance)) return NDT_OK;
    uint8_t wanted[NDT_MOST_OPERANDS] = {0};
    for (int k = 0; k < op->input_count + op->option_count; k++) {
        const ndt_op_param *param = &op->params[k];
        if (k >= op->input_count) {
            if (args[k].kind != NDT_OPERAND_BOOL)
                return NDT_REFUSE_AS(NDT_BAD_TYPE, "the option '%s' must be a bool", param->name);
            wanted[k] = args[k].integer != 0;
        } else if (param->group < k) {
            wanted[k] = wanted[param->group];
        } else if (param->group == k) {
            NDT_TRY(choose_dtype(op, args, k, ndt_param_dtypes(param), &wanted[k]));
        }
    }
    if ((*instance = find_instance(op, wanted)) < 0) return NDT_FAIL(NDT_ERROR_MODULE, "its descriptor is damaged");
    if (op->ignores_width) *instance = widen_for_numbers(op, args, wanted, *instance);
    for (int k = 0; k < op->input_count; k++)
        if (op->params[k].group == NDT_NO_GROUP)
            NDT_TRY(choose_dtype(op, args, k, 1U << ndt_op_instance(op, *instance)[k], &wanted[k]));
    return NDT_OK;
}
