"""Leaving out the copy that a write makes, where nobody reads the old array afterwards.

b = copy(a);  b[i] = y   ->   a[i] = y
"""

from collections.abc import Callable

from autograd.compiler.ir.kernels import LOAD, Buffer, Kernel

WORTH_SAVING = 256  # bytes


def without_copies(
    kernels: list[Kernel], may_merge: Callable[[Buffer, Buffer], bool]
) -> tuple[list[Kernel], dict[Buffer, Buffer]]:
    """The kernels that are left, and the buffer that each of the dropped ones has become."""
    merged: dict[Buffer, Buffer] = {}
    last_use, writers = {}, {}  # type: ignore[var-annotated]
    for at, kernel in enumerate(kernels):
        last_use.update({access.buffer: at for access in kernel.accesses()})
        for store in kernel.stores:
            writers.setdefault(store.access.buffer, []).append(at)
    left = []
    for at, kernel in enumerate(kernels):
        for access in kernel.accesses() if merged else ():
            access.buffer = merged.get(access.buffer, access.buffer)
        if _is_whole_copy(kernel):
            (load,), target = kernel.loads(), kernel.stores[0].access.buffer
            source, later = load.buffer, [k for k in writers[target] if k != at]
            is_dead = last_use[source] < min(later, default=at + 1)
            if is_dead and min(later, default=at) >= at and may_merge(source, target):
                merged[target], source.c_order = source, True
                last_use[source] = max(last_use[source], last_use[target])
                continue
        left.append(kernel)
    return left, merged


def _is_whole_copy(kernel: Kernel) -> bool:
    if len(kernel.stores) != 1 or kernel.serial or kernel.stores[0].op.what is not LOAD:
        return False
    store, load = kernel.stores[0].access, kernel.stores[0].op.detail
    is_alike = store.window == load.window and store.buffer.shape == load.buffer.shape
    size = store.buffer.nbytes // store.buffer.dtype.itemsize
    is_large = store.buffer.nbytes > WORTH_SAVING
    return is_alike and is_large and load.shift is None and store.window.covers(size)
