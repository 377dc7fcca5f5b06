"""Asynchronous copies to shared memory (cp.async), which go on while the thread does other work.

    copy_async[8](shared, source, 8)    # starts 16 bytes of halves
    commit_copies()
    await_copies[0]()

Before sm_80 they are plain copies, which end at once.
"""

from ndt import i32, sizeof, static_assert
from ndt.cuda import ARCH, ptx, shared_address


def copy_async[COUNT, T](shared: list[T], source: list[T], filled: i32) -> None:
    """Starts to copy `filled` elements, followed by zeros up to COUNT.

    COUNT elements must make 4, 8 or 16 bytes, and both addresses must be aligned to that size.
    """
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
    """Makes a group of the copies that this thread has started since its last group."""
    if ARCH >= 80:
        ptx("cp.async.commit_group;")


def await_copies[PENDING]() -> None:
    """Waits for all but the latest PENDING groups. Other threads see the elements after a barrier."""
    if ARCH >= 80:
        ptx(f"cp.async.wait_group {PENDING};")
