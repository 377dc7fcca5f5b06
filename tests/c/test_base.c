// The compiler's arena, containers and numerals.
#include "base/arena.h"
#include "base/numerals.h"
#include "testing.h"

#include <math.h>
#include <stdlib.h>

static Arena arena;
static jmp_buf out_of_memory;

static void leave(Arena *full) {
    (void)full;
    longjmp(out_of_memory, 1);
}

static int new_arena(void **state) {
    (void)state;
    arena = (Arena){.limit = 64u << 20u, .exhausted = leave};
    return 0;
}

static int free_arena(void **state) {
    (void)state;
    arena_free(&arena);
    return 0;
}

TEST(allocations_are_zeroed_and_aligned) {
    for (size_t size = 1; size < 2000000; size = size * 3 + 1) {
        char *block = arena_alloc(&arena, size);
        assert_int_equal((uintptr_t)block % _Alignof(max_align_t), 0);
        assert_true(block[0] == 0 && block[size - 1] == 0);
        memset(block, 1, size);
    }
}

static bool is_refused(size_t size) {
    if (setjmp(out_of_memory)) return true;
    arena_alloc(&arena, size);
    return false;
}

TEST(the_limit_is_kept) {
    assert_false(is_refused(1));
    assert_true(is_refused(arena.limit + 1));
    assert_true(is_refused(SIZE_MAX));
}

TEST(a_map_keeps_insertion_order_as_it_grows) {
    static int values[1000];
    Map map = {0};
    for (int i = 0; i < COUNT_OF(values); i++) map_set(&arena, &map, arena_format(&arena, "%d", i), &values[i]);
    map_set(&arena, &map, "7", &values[7]);
    assert_int_equal(map.entries.count, COUNT_OF(values));
    for (int i = 0; i < COUNT_OF(values); i++) {
        assert_ptr_equal(map.entries.items[i].value, &values[i]);
        assert_ptr_equal(map_get(&map, arena_format(&arena, "%d", i)), &values[i]);
    }
    assert_null(map_get(&map, "1000"));
}

TEST(each_obeys_break_and_continue_and_ignores_new_items) {
    VEC(int) numbers = {0};
    for (int i = 0; i < 100; i++) PUSH(&arena, numbers, i);
    int sum = 0;
    EACH(number, numbers) {
        if (number % 2) continue;
        if (number > 6) break;
        sum += number;
    }
    assert_int_equal(sum, 0 + 2 + 4 + 6);
    EACH(number, numbers) PUSH(&arena, numbers, number);
    assert_int_equal(numbers.count, 200);
}

TEST(numerals_are_pythons) {
    assert_string_equal(integer_text(&arena, -(BigInt)0x1p100, 10), "-1267650600228229401496703205376");
    assert_string_equal(integer_text(&arena, 0, 10), "0");
    assert_string_equal(real_text(&arena, 0.1f, NDT_F32), "0.1");
    assert_string_equal(real_text(&arena, 0.1f, NDT_F64), "0.10000000149011612");
    assert_string_equal(real_text(&arena, -0.0, NDT_F64), "-0.0");
    assert_string_equal(real_text(&arena, 1e16, NDT_F64), "1e+16");
}

TEST(every_half_reads_back) {
    for (unsigned bits = 0; bits < 0x7C00; bits++) {
        uint16_t half = (uint16_t)bits, again;
        double value = bits < 0x400 ? ldexp(bits, -24) : ldexp(0x400 + bits % 0x400, (int)(bits / 0x400) - 25);
        assert_true(ndt_load_real(NDT_F16, &half) == value);
        ndt_store_real(NDT_F16, &again, strtod(real_text(&arena, value, NDT_F16), NULL));
        assert_int_equal(again, half);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_zeroed_and_aligned),
        cmocka_unit_test(the_limit_is_kept),
        cmocka_unit_test(a_map_keeps_insertion_order_as_it_grows),
        cmocka_unit_test(each_obeys_break_and_continue_and_ignores_new_items),
        cmocka_unit_test(numerals_are_pythons),
        cmocka_unit_test(every_half_reads_back),
    };
    return cmocka_run_group_tests(tests, new_arena, free_arena);
}
