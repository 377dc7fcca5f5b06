// Support code: atomics. Each gives the value that it found, and orders no other access.

//: ndt_swap_if_T byte
// A GPU's compare-and-swap takes no less than a word, so the byte's neighbours are written back as they were found.
NDT_INLINE bool ndt_swap_if_T(TYPE *place, TYPE *seen, TYPE wanted) {
#ifdef __CUDA_ARCH__
    unsigned *word = (unsigned *)((uintptr_t)place & ~(uintptr_t)3), shift = (uintptr_t)place % 4 * 8;
    unsigned others = *(volatile unsigned *)word & ~(255U << shift), expected = others | (uint8_t)*seen << shift;
    unsigned found = atomicCAS(word, expected, others | (uint8_t)wanted << shift);
    *seen = (TYPE)(found >> shift);
    return found == expected;
#else
    return __atomic_compare_exchange(place, seen, &wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
}

//: ndt_peek_T byte
NDT_INLINE TYPE ndt_peek_T(TYPE *place) {
#ifdef __CUDA_ARCH__
    return *(volatile TYPE *)place;
#else
    return __atomic_load_n(place, __ATOMIC_RELAXED);
#endif
}

//: ndt_swap_if_T
// Stores `wanted` if the place still holds `*seen`; otherwise updates `*seen`.
NDT_INLINE bool ndt_swap_if_T(TYPE *place, TYPE *seen, TYPE wanted) {
#ifdef __CUDA_ARCH__
    WORD expected = ndt_bits_T(*seen), found = atomicCAS((WORD *)place, expected, ndt_bits_T(wanted));
    *seen = ndt_from_bits_T(found);
    return found == expected;
#else
    return __atomic_compare_exchange(place, seen, &wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
}

//: ndt_peek_T
NDT_INLINE TYPE ndt_peek_T(TYPE *place) {
#ifdef __CUDA_ARCH__
    return ndt_from_bits_T(*(volatile WORD *)place);
#else
    return ndt_from_bits_T(__atomic_load_n((WORD *)place, __ATOMIC_RELAXED));
#endif
}

//: ndt_atomic_add_T half
NDT_INLINE TYPE ndt_atomic_add_T(TYPE *place, TYPE value) {
    TYPE seen = ndt_peek_T(place);
    while (!ndt_swap_if_T(place, &seen, ndt_narrow_T(ndt_widen_T(seen) + ndt_widen_T(value)))) continue;
    return seen;
}

//: ndt_atomic_add_T float
NDT_INLINE TYPE ndt_atomic_add_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    // The f32 instruction takes a subnormal number for zero, which only a term this small can show.
    if (BITS == 64 || !(LIBM(fabs)(value) < 0x1p-100f)) return atomicAdd(place, value);
#endif
    TYPE seen = ndt_peek_T(place);
    while (ndt_bits_T(seen + value) != ndt_bits_T(seen) && !ndt_swap_if_T(place, &seen, seen + value)) continue;
    return seen;
}

//: ndt_atomic_add_T
NDT_INLINE TYPE ndt_atomic_add_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return (TYPE)atomicAdd((WORD *)place, (WORD)value);
#else
    return __atomic_fetch_add(place, value, __ATOMIC_RELAXED);
#endif
}

//: ndt_atomic_sub_T
NDT_INLINE TYPE ndt_atomic_sub_T(TYPE *place, TYPE value) {
    return ndt_atomic_add_T(place, (TYPE)(-(WRAPPING)value));
}

//: ndt_atomic_and_T
NDT_INLINE TYPE ndt_atomic_and_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return (TYPE)atomicAnd((WORD *)place, (WORD)value);
#else
    return __atomic_fetch_and(place, value, __ATOMIC_RELAXED);
#endif
}

//: ndt_atomic_or_T
NDT_INLINE TYPE ndt_atomic_or_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return (TYPE)atomicOr((WORD *)place, (WORD)value);
#else
    return __atomic_fetch_or(place, value, __ATOMIC_RELAXED);
#endif
}

//: ndt_atomic_xor_T
NDT_INLINE TYPE ndt_atomic_xor_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return (TYPE)atomicXor((WORD *)place, (WORD)value);
#else
    return __atomic_fetch_xor(place, value, __ATOMIC_RELAXED);
#endif
}

//: ndt_atomic_min_T float
NDT_INLINE TYPE ndt_atomic_min_T(TYPE *place, TYPE value) {
    TYPE seen = ndt_peek_T(place);
    while (value < seen && !ndt_swap_if_T(place, &seen, value)) continue;
    return seen;
}

//: ndt_atomic_min_T
NDT_INLINE TYPE ndt_atomic_min_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return atomicMin((CTYPE *)place, (CTYPE)value);
#else
    TYPE seen = ndt_peek_T(place);
    while (value < seen && !ndt_swap_if_T(place, &seen, value)) continue;
    return seen;
#endif
}

//: ndt_atomic_max_T float
NDT_INLINE TYPE ndt_atomic_max_T(TYPE *place, TYPE value) {
    TYPE seen = ndt_peek_T(place);
    while (value > seen && !ndt_swap_if_T(place, &seen, value)) continue;
    return seen;
}

//: ndt_atomic_max_T
NDT_INLINE TYPE ndt_atomic_max_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return atomicMax((CTYPE *)place, (CTYPE)value);
#else
    TYPE seen = ndt_peek_T(place);
    while (value > seen && !ndt_swap_if_T(place, &seen, value)) continue;
    return seen;
#endif
}

//: ndt_atomic_exchange_T
NDT_INLINE TYPE ndt_atomic_exchange_T(TYPE *place, TYPE value) {
#ifdef __CUDA_ARCH__
    return ndt_from_bits_T(atomicExch((WORD *)place, ndt_bits_T(value)));
#else
    return ndt_from_bits_T(__atomic_exchange_n((WORD *)place, ndt_bits_T(value), __ATOMIC_RELAXED));
#endif
}

//: ndt_atomic_cas_T
NDT_INLINE TYPE ndt_atomic_cas_T(TYPE *place, TYPE expected, TYPE wanted) {
    ndt_swap_if_T(place, &expected, wanted);
    return expected;
}
