// matmul, conv2d and attention from C: their options, and what they refuse. tests/arrays holds them against NumPy.
#include "ndtc.h"
#include "testing.h"

#define REFUSED(call, text)                                                                                            \
    do {                                                                                                               \
        assert_fails(call, NDT_ERROR_ARGUMENT, text);                                                                  \
        assert_null(out);                                                                                              \
    } while (0)

static ndt_array *made[32];
static int made_count;

// 0, 1, 2 and so on, in that shape.
static ndt_array *counting(ndt_dims shape) {
    static float numbers[256];
    ndt_view view = {numbers, NDT_F32, NDT_CPU, true, shape.count};
    for (int i = 0; i < 256; i++) numbers[i] = (float)i;
    for (int64_t axis = shape.count - 1, step = 1; axis >= 0; step *= shape.items[axis--])
        view.shape[axis] = shape.items[axis], view.strides[axis] = step;
    assert_ok(ndt_array_wrap(&view, NULL, NULL, &made[made_count]));
    return made[made_count++];
}

#define COUNTING(...) counting(NDT_DIMS(__VA_ARGS__))
#define assert_holds(array, ...)                                                                                       \
    assert_memory_equal(ndt_array_describe(array)->data, ((float[]){__VA_ARGS__}), sizeof((float[]){__VA_ARGS__}))

static int release_all(void **state __attribute__((unused))) {
    while (made_count) ndt_array_release(made[--made_count]);
    return 0;
}

TEST(matmul_with_and_without_options) {
    ndt_array *a = COUNTING(2, 3), *b = COUNTING(3, 2), *out = NULL;
    assert_ok(ndt_matmul(a, b, NULL, &out, NULL));
    assert_holds(out, 10, 13, 28, 40);
    assert_ok(ndt_matmul(a, b, &(ndt_matmul_options){ndt_real(0.5), ndt_int(2)}, &out, NULL));
    assert_holds(out, 25, 32.5F, 70, 100);
    ndt_array_release(out);
}

TEST(matmul_refusals) {
    ndt_array *a = COUNTING(2, 3), *b = COUNTING(3, 2), *out = NULL;
    ndt_operand row = ndt_of(COUNTING(3));
    ndt_matmul_options options = {.epilogue = {NULL, &row, 1}};
    REFUSED(ndt_matmul(a, a, NULL, &out, NULL),
            "matmul: the shapes (2, 3) and (2, 3) disagree on the inner size: 3 and 2");
    REFUSED(ndt_matmul(COUNTING(2, 1, 3), COUNTING(3, 3, 1), NULL, &out, NULL),
            "(2, 1, 3) and (3, 3, 1) do not broadcast");
    REFUSED(ndt_matmul(a, counting((ndt_dims){0}), NULL, &out, NULL), "each factor needs an axis");
    REFUSED(ndt_matmul(a, NULL, NULL, &out, NULL), "NULL");
    REFUSED(ndt_matmul(a, b, NULL, NULL, NULL), "the place for the output is NULL");
    REFUSED(ndt_matmul(a, b, NULL, &a, NULL), "the output has the shape (2, 3), and the result (2, 2)");
    REFUSED(ndt_matmul(a, b, &(ndt_matmul_options){.beta = ndt_int(1)}, &out, NULL), "needs an output");
    REFUSED(ndt_matmul(a, b, &(ndt_matmul_options){row}, &out, NULL), "'alpha' must be a number");
    REFUSED(ndt_matmul(a, b, &options, &out, NULL), "but no epilogue");
    assert_ok(ndt_op_find("add", &options.epilogue.op));
    REFUSED(ndt_matmul(a, b, &options, &out, NULL),
            "has the shape (3,), which does not broadcast to the result's, (2, 2)");
    assert_ok(ndt_op_find("relu", &options.epilogue.op));
    REFUSED(ndt_matmul(a, b, &options, &out, NULL), "takes 0 arguments after the product, not 1");
    assert_ok(ndt_op_find("sum", &options.epilogue.op));
    REFUSED(ndt_matmul(a, b, &options, &out, NULL), "an epilogue is element-wise");
}

TEST(conv2d_and_its_refusals) {
    ndt_array *x = COUNTING(1, 1, 2, 3), *weight = COUNTING(1, 1, 2, 2), *out = NULL;
    REFUSED(ndt_conv2d(weight, x, NULL, NULL, &out, NULL),
            "the filters, (1, 1, 2, 3), are larger than the input, (1, 1, 2, 2)");
    REFUSED(ndt_conv2d(x, weight, NULL, &(ndt_conv_options){.dilation = {2, 1}}, &out, NULL), "a dilation of (2, 1)");
    REFUSED(ndt_conv2d(x, weight, NULL, &(ndt_conv_options){.padding = {0, -1}}, &out, NULL), "not negative");
    REFUSED(ndt_conv2d(x, weight, NULL, &(ndt_conv_options){.padding = {INT64_MAX}}, &out, NULL), "at most");
    REFUSED(ndt_conv2d(x, weight, NULL, &(ndt_conv_options){.groups = 2}, &out, NULL), "2 groups do not divide");
    REFUSED(ndt_conv2d(x, COUNTING(1, 2, 1, 1), NULL, NULL, &out, NULL), "has 1 channels in a group");
    REFUSED(ndt_conv2d(x, weight, COUNTING(2), NULL, &out, NULL), "the bias has the shape (2,)");
    REFUSED(ndt_conv2d(COUNTING(2, 3), weight, NULL, NULL, &out, NULL), "3 or 4 axes");
    assert_ok(ndt_conv2d(x, weight, NULL, NULL, &out, NULL));
    assert_holds(out, 19, 25);
    ndt_array_release(out);
}

TEST(attention_and_its_refusals) {
    ndt_array *q = COUNTING(2, 1), *v = COUNTING(2, 2), *out = NULL;
    REFUSED(ndt_attention(q, v, v, NULL, &out, NULL), "(2, 1), (2, 2) and (2, 2) disagree on the size");
    REFUSED(ndt_attention(q, q, COUNTING(3, 1), NULL, &out, NULL), "differ only in their last axis");
    REFUSED(ndt_attention(COUNTING(3, 2, 1), COUNTING(2, 2, 1), COUNTING(2, 2, 1), NULL, &out, NULL), "do not divide");
    REFUSED(ndt_attention(COUNTING(2), q, v, NULL, &out, NULL), "need two axes");
    REFUSED(ndt_attention(q, q, v, &(ndt_attention_options){.key_length = ndt_int(3)}, &out, NULL), "from 0 to");
    REFUSED(ndt_attention(q, q, v, &(ndt_attention_options){.key_length = ndt_of(q)}, &out, NULL), "i32 or i64");
    assert_ok(ndt_attention(q, q, v, &(ndt_attention_options){true, ndt_int(0)}, &out, NULL));
    assert_holds(out, 0, 1, 1, 2);
    ndt_array_release(out);
}

TEST(complex_numbers_have_parts_and_products) {
    float numbers[] = {1, 2, 0, 1};
    ndt_view view = {numbers, NDT_C64, NDT_CPU, .rank = 1, .shape = {2}, .strides = {1}};
    ndt_array *z = NULL, *imag = NULL, *out = NULL;
    assert_ok(ndt_array_wrap(&view, NULL, NULL, &z));
    assert_ok(ndt_array_imag(z, &imag));
    assert_ptr_equal(ndt_array_describe(imag)->data, numbers + 1);
    assert_int_equal(ndt_array_describe(imag)->dtype, NDT_F32);
    assert_int_equal(ndt_array_describe(imag)->strides[0], 2);
    REFUSED(ndt_array_real(imag, &out), "only a complex array has parts");
    REFUSED(ndt_array_convert(z, (ndt_target){NDT_F64}, &out), "would drop its imaginary part");
    REFUSED(ndt_array_full(NDT_DIMS(2), ndt_complex(1, 2), (ndt_target){NDT_F32}, &out), "imaginary part");

    assert_ok(ndt_matmul(z, z, &(ndt_matmul_options){.alpha = ndt_complex(0, 2)}, &out, NULL));
    assert_int_equal(ndt_array_describe(out)->dtype, NDT_C64);
    assert_holds(out, -8, -8); // 2j * ((1 + 2j)**2 + 1j**2)
    ndt_array_release(z), ndt_array_release(imag), ndt_array_release(out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(matmul_with_and_without_options, release_all),
        cmocka_unit_test_teardown(matmul_refusals, release_all),
        cmocka_unit_test_teardown(conv2d_and_its_refusals, release_all),
        cmocka_unit_test_teardown(attention_and_its_refusals, release_all),
        cmocka_unit_test(complex_numbers_have_parts_and_products),
    };
    ndtc_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
