"""A thread's own copies to shared memory, which go on while it does other work. Before sm_80 they end at once."""

from ndt import i32, sizeof, static_assert
from ndt.cuda import ARCH, ptx, shared_address


def copy_async[COUNT, T](shared: list[T], source: list[T], filled: i32) -> None:
    """Copies `filled` elements, and zeros up to COUNT. Those make 4, 8 or 16 bytes, and both ends are so aligned."""
    static_assert(COUNT * sizeof(T) in (4, 8, 16), "an asynchronous copy moves 4, 8 or 16 bytes")
    if ARCH >= 80:
        copy = (
            f"cp.async.{'cg' if COUNT * sizeof(T) == 16 else 'ca'}.shared.global [%0], [%1], {COUNT * sizeof(T)}, %2;"
        )
        ptx(copy, shared_address(shared), source, filled * i32(sizeof(T)))
    else:
        for k in tuple(range(COUNT)):
            shared[k] = source[k] if k < filled else T(0)


def commit_copies() -> None:
    """Makes a group of this thread's copies since the last."""
    if ARCH >= 80:
        ptx("cp.async.commit_group;")


def await_copies[PENDING]() -> None:
    """Waits for all but the latest PENDING groups. Other threads see the elements after a barrier."""
    if ARCH >= 80:
        ptx(f"cp.async.wait_group {PENDING};")
