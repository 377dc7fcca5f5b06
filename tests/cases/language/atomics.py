# run: count_i32 [0,1000] 1000 => h = [499500, 0]
# run: count_u64 [0,0] 3 => h = [3, 18446744073709551613]
# run: count_f32 [0,0] 1000 => h = [499500.0, -1000.0]
# run: count_halves [0,0] [0] 200 => h = [100.0, 100.0]; b = [200.0]
# run: extremes_i64 [0,0] 1000 => h = [-500, 499]
# run: extremes_u32 [7,7] 1000 => h = [0, 4294967295]
# run: extremes_f64 [0,0] 1000 => h = [-500.0, 499.0]
# run: bits_u32 [0,4294967295,0] 30 => h = [1073741823, 3221225472, 1]
# run: bits_i64 [0,-1,0] 40 => h = [1099511627775, -1099511627776, 0]
# run: pass_along_i32 [0] 1000 => 500500
# run: pass_along_f64 [0] 1000 => 500500
# run: claim_i64 [0,0,0] 1000 => 3
# run: claim_f32 [0,5,0] 1000 => 2
from ndt import (
    Array1,
    atomic_add,
    atomic_and,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_sub,
    atomic_xor,
    bf16,
    f16,
    f32,
    f64,
    i32,
    i64,
    kernel,
    prange,
    ref,
    u32,
    u64,
)


@kernel
def count[T: (i32, u64, f32)](h: Array1[T], n: int) -> None:
    for i in prange(n):
        atomic_add(ref(h[0]), i)
        atomic_sub(ref(h[1]), 1)


@kernel
def count_halves(h: Array1[f16], b: Array1[bf16], n: int) -> None:
    for i in prange(n):
        atomic_add(ref(h[i % 2]), 1)
        atomic_add(ref(b[0]), 1)


@kernel
def extremes[T: (i64, u32, f64)](h: Array1[T], n: int) -> None:
    for i in prange(n):
        atomic_min(ref(h[0]), i - n // 2)
        atomic_max(ref(h[1]), i - n // 2)


@kernel
def bits[T: (u32, i64)](h: Array1[T], n: int) -> None:
    for i in prange(n):
        atomic_or(ref(h[0]), 1 << i)
        atomic_and(ref(h[1]), ~(1 << i))
        atomic_xor(ref(h[2]), i)


# Each value is taken out exactly once, apart from the one left in.
@kernel
def pass_along[T: (i32, f64)](slot: Array1[T], n: int) -> int:
    total = 0
    for i in prange(n):
        total += int(atomic_exchange(ref(slot[0]), i + 1))
    return total + int(slot[0])


@kernel
def claim[T: (i64, f32)](owners: Array1[T], n: int) -> int:
    winners = 0
    for i in prange(n):
        winners += atomic_cas(ref(owners[i % 3]), 0, i + 1) == 0
    return winners
