// The built-in module ndt._abi, through which the standard library's loops read libndt's plans. Its numbers are worked
// out from the C structs, so the layout is written once. An offset counts 8-byte words, since a plan is a list[i64].
#include "eval/internal.h"
#include "runtime/abi/plan.h"
#include "runtime/abi/step.h"

#define WORDS(bytes) ((int)((bytes) / sizeof(int64_t)))
#define AT(type, field) WORDS(offsetof(type, field))
#define SAME(name, ...) {#name, NDT_##name},

static const struct {
    const char *name;
    int value;
} NUMBERS[] = {
    // clang-format off
    {"MOST_AXES", NDT_MAX_RANK},
    SAME(FEW_AXES) SAME(WIDE_ACCESS) SAME(CACHED) SAME(STREAMED) SAME(FETCHED)

    {"RANK", AT(ndt_plan, rank)},
    {"TASKS", AT(ndt_plan, tasks)},
    {"TRAFFIC", AT(ndt_plan, traffic)},
    {"SHAPE", AT(ndt_plan, shape)},
    {"OPERANDS", AT(ndt_plan, operands)},

    {"ADDRESS", AT(ndt_plan_operand, address)},
    {"VALUE", AT(ndt_plan_operand, value)},
    {"STRIDES", AT(ndt_plan_operand, strides)},
    {"OPERAND_WORDS", WORDS(sizeof(ndt_plan_operand))},

    {"SCRATCH", AT(ndt_reduction_plan, scratch.address)},
    {"SCRATCH_BYTES", AT(ndt_reduction_plan, scratch.bytes)},
    {"SCRATCH_WANTED", AT(ndt_reduction_plan, scratch.wanted)},
    {"SPLITS", AT(ndt_reduction_plan, splits)},
    {"INCLUDES_INITIAL", AT(ndt_reduction_plan, includes_initial)},
    {"KEPT", AT(ndt_reduction_plan, kept)},
    {"REDUCED", AT(ndt_reduction_plan, reduced)},

    {"ALPHA", AT(ndt_product_plan, alpha)},
    {"BETA", AT(ndt_product_plan, beta)},
    {"IS_CAUSAL", AT(ndt_product_plan, is_causal)},
    {"WINDOWS", AT(ndt_product_plan, windows)},
    {"AXES", AT(ndt_product_plan, axes)},
    NDT_PRODUCT_AXIS_NAMES(SAME) SAME(KEY)
    SAME(LEFT) SAME(RIGHT) SAME(VALUES) SAME(KEY_COUNT)
    NDT_VARIANTS(SAME)

    {"PLACES", AT(ndt_step, places)},
    {"PITCHES", AT(ndt_step, pitches)},
    NDT_ORDER(SAME) NDT_ACTIONS(SAME) NDT_STAGES(SAME)
    // clang-format on
};

_Static_assert(offsetof(ndt_reduction_plan, scratch) == offsetof(ndt_product_plan, scratch), "one SCRATCH serves both");

void define_abi(Evaluator *ev, Scope *scope) {
    for (int i = 0; i < COUNT_OF(NUMBERS); i++) scope_set(ev, scope, NUMBERS[i].name, value_int(NUMBERS[i].value));

    Values dtypes = {0}; // indexed by ndt_dtype
    PUSH(ev->arena, dtypes, scope_find(NULL, "bool"));
    for (int i = NDT_BOOL + 1; i < NDT_DTYPE_COUNT; i++) PUSH(ev->arena, dtypes, value_type(&NUMBER_TYPES[i]));
    scope_set(ev, scope, "DTYPES", value_items(ev, VALUE_TUPLE, dtypes));

    Fields window = {0}, step = {0}, *fields = &window;
#define X(name) PUSH(ev->arena, *fields, {#name, T_I64});
    NDT_WINDOW_FIELDS(X)
    fields = &step;
    NDT_STEP_FIELDS(X)
#undef X
    scope_set(ev, scope, "Window", value_type(type_record(ev->cx, "Window", window)));
    scope_set(ev, scope, "Step", value_type(type_record(ev->cx, "Step", step)));
}
