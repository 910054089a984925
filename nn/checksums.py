"""Checksums of a data set, which are the same however it is cut into chunks or laid out."""

from __future__ import annotations

import numpy as np

from nn.inputs import CACHED_BYTES

MODULUS = 1 << 64


def checksums(*arrays: np.ndarray) -> tuple[int, int]:
    """One of the examples in any order, which adds up over chunks, and one of their order.

    An example is a row of each array. Equal numbers count as equal, whatever their dtypes.
    """
    widths = [array[0].size for array in arrays]
    size = max(1, CACHED_BYTES // (8 * sum(widths)))
    columns = _mixed(np.arange(1, sum(widths) + 1, dtype=np.uint64))
    examples = order = 0
    for at in range(0, len(arrays[0]), size):
        pieces = [x[at : at + size].reshape(-1, width) for x, width in zip(arrays, widths)]
        numbers = np.concatenate(pieces, axis=1, dtype=np.float64, casting="unsafe")
        rows = _mixed(_mixed(numbers.view(np.uint64) + columns).sum(axis=1))
        examples += int(rows.sum())
        order += int(_mixed(rows + np.arange(at, at + len(rows), dtype=np.uint64)).sum())
    return examples % MODULUS, order % MODULUS


def _mixed(x: np.ndarray) -> np.ndarray:
    """SplitMix64's last step: each bit of a number changes about half of the result's."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9
    x = (x ^ x >> 27) * 0x94D049BB133111EB
    return x ^ x >> 31
