// Support code: what a module may not assume of the program that holds it, its CPU or its threads' stacks.

//: ndt_host halved
__attribute__((weak)) const ndt_services *ndt_host; // the module's two units share it

//: ndt_host
static const ndt_services *ndt_host; // NULL unless libndt has opened the module

//: NDT_IF_DEFINED
// Gives its second argument if the first is a macro that is 1, and otherwise its third.
#define NDT_IF_DEFINED(macro, yes, no) NDT_IF_ONE(macro, yes, no)
#define NDT_IF_ONE(value, yes, no) NDT_SECOND(NDT_COMMA_##value yes, no, )
#define NDT_COMMA_1 ,
#define NDT_SECOND(...) NDT_SECOND_OF(__VA_ARGS__)
#define NDT_SECOND_OF(first, second, ...) second

//: ndt_cpu_features
#define NDT_NAME_IF_USED(name, macro, word, bit) NDT_IF_DEFINED(macro, name " ", "")
static const char ndt_cpu_features[] = NDT_X86_FEATURES(NDT_NAME_IF_USED) NDT_ARM_FEATURES(NDT_NAME_IF_USED);

//: ndt_is_wrong_cpu
// ndt_is_wrong_cpu says whether the C compiler was allowed an instruction that this CPU lacks, and if so leaves a
// message.
#define NDT_ROW(name, macro, word, bit) {name, word, NDT_IF_DEFINED(macro, 1U << bit, 0)},
static NDT_ANY_CPU __attribute__((noinline, cold)) bool ndt_lacks_feature(void) {
    static const struct {
        char name[16];
        unsigned word, mask;
    } features[] = {NDT_X86_FEATURES(NDT_ROW) NDT_ARM_FEATURES(NDT_ROW)};
    unsigned words[11] = {0};
    ndt_identify_cpu(words);
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (features[i].mask & ~words[features[i].word])
            return __builtin_snprintf(
                ndt_message, 99, "the module needs the CPU feature %.15s, which this machine lacks", features[i].name);
    return false;
}
static inline NDT_ANY_CPU bool ndt_is_wrong_cpu(void) {
    static bool is_right;
    if (__atomic_load_n(&is_right, __ATOMIC_RELAXED)) return false;
    if (ndt_lacks_feature()) return true;
    __atomic_store_n(&is_right, true, __ATOMIC_RELAXED);
    return false;
}

//: ndt_stack_room
// Returns the bytes of stack that are left below this frame, and sets `size` to that of the thread's whole stack. On
// any other stack, such as a coroutine's, the result is larger than `size`.
static inline __attribute__((always_inline)) uintptr_t ndt_stack_room(uintptr_t *size) {
    static __thread uintptr_t bottom, known_size;
    if (__builtin_expect(!known_size, 0))
        known_size = (ndt_host ? ndt_host->measure_stack : ndt_measure_stack)(&bottom);
    *size = known_size;
    return (uintptr_t)__builtin_frame_address(0) - bottom;
}

//: ndt_stack_is_low
// An eighth of the stack is kept for what the deepest frames call.
static inline __attribute__((always_inline, unused)) bool ndt_stack_is_low(int64_t frames) {
    uintptr_t size = 0, room = ndt_stack_room(&size);
    return room < size / 8 + 2 * (uintptr_t)frames;
}

//: NDT_LARGE_ARRAY
// NDT_LARGE_ARRAY declares a local array: on the stack if that is sure to leave 64 KiB, and otherwise on the heap.
// The test has a frame of its own, which lies below the arrays that its caller has already taken.
static __attribute__((noinline, unused)) void *ndt_take_array(size_t bytes) {
    uintptr_t size = 0, room = ndt_stack_room(&size);
    return room < size && room > bytes + 65536 ? NULL : __builtin_malloc(bytes);
}
static inline void ndt_free_array(void **memory) {
    if (*memory) __builtin_free(*memory);
}
#define NDT_LARGE_ARRAY(type, name, length, alignment)                                                                 \
    __attribute__((cleanup(ndt_free_array))) void *ndt_heap_##name = ndt_take_array(sizeof(type[length]) + alignment); \
    char ndt_stack_##name[ndt_heap_##name ? 1 : sizeof(type[length]) + alignment];                                     \
    char *ndt_start_##name = ndt_heap_##name ? (char *)ndt_heap_##name : ndt_stack_##name;                             \
    type *const name = __builtin_assume_aligned(ndt_start_##name + -(uintptr_t)ndt_start_##name % alignment, alignment)
