"""Planning memory: buffers that are never in use at the same time share a place."""

from collections import defaultdict
from collections.abc import Sequence

from autograd.compiler.ir.kernels import CACHE_LINE, Buffer


def plan(periods: Sequence[Sequence[Buffer]]) -> tuple[dict[Buffer, int], int]:
    """The offset of each buffer and the bytes for them all, given those in use in each period."""
    last = {buffer: time for time, buffers in enumerate(periods) for buffer in buffers}
    offsets: dict[Buffer, int] = {}
    free: dict[int, list[int]] = defaultdict(list)
    end = 0
    for time, buffers in enumerate(periods):
        sizes = {buffer: _rounded(buffer.nbytes) for buffer in buffers}
        for buffer, size in sizes.items():
            if buffer in offsets:
                continue
            if free[size]:
                offsets[buffer] = free[size].pop()
            else:
                alignment = min(size, CACHE_LINE)
                offsets[buffer] = end + -end % alignment
                end = offsets[buffer] + size
        for buffer, size in sizes.items():
            if last[buffer] == time:
                free[size].append(offsets[buffer])
    return offsets, end + -end % CACHE_LINE


def _rounded(nbytes: int) -> int:
    if nbytes <= CACHE_LINE:
        return 1 << max(nbytes - 1, 7).bit_length()
    # The spare line keeps equal arrays from all falling on the same sets of the cache.
    return nbytes + -nbytes % CACHE_LINE + CACHE_LINE
