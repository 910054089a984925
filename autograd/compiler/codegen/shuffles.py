"""Moving numbers between lanes: small transposes, and many sums across lanes at once."""

from collections.abc import Callable, Sequence

from autograd.compiler.codegen.builder import Reg


def transposed(rows: Sequence[Reg]) -> list[Reg]:
    """A vector for each lane of the rows. It is quick if there are few of either."""
    count, lanes = len(rows), rows[0].type.lanes
    vectors = [_padded(row, row) for row in rows]
    vectors += vectors[-1:] * (_power_of_two(count) - count)
    while len(vectors) > _power_of_two(lanes):  # short rows, end to end
        both = range(2 * vectors[0].type.lanes)
        vectors = [a.shuffle(both, b) for a, b in zip(vectors[::2], vectors[1::2])]
    if count >= lanes:
        for _ in range(len(vectors).bit_length() - 1):
            pairs = list(map(_unzipped, vectors[::2], vectors[1::2]))
            vectors = [pair[side] for side in (0, 1) for pair in pairs]
        return [vector.shuffle(range(count)) for vector in vectors[:lanes]]
    half = len(vectors) // 2
    for _ in range(half.bit_length()):
        vectors = [x for pair in map(_zipped, vectors[:half], vectors[half:]) for x in pair]
    places = [divmod(lane * len(vectors), vectors[0].type.lanes) for lane in range(lanes)]
    return [vectors[at].shuffle(range(first, first + count)) for at, first in places]


def across_lanes(join: Callable[[Reg, Reg], Reg], vectors: list[Reg], identity: Reg) -> list[Reg]:
    """The lanes of each vector joined into a scalar. Each round packs two vectors into one."""
    count, vectors = len(vectors), [_padded(vector, identity) for vector in vectors]
    for _ in range(vectors[0].type.lanes.bit_length() - 1):
        if len(vectors) == 1:
            lanes = range(vectors[0].type.lanes)
            vectors = [join(vectors[0].shuffle(lanes[::2]), vectors[0].shuffle(lanes[1::2]))]
        else:
            pairs = map(_unzipped, vectors[::2], vectors[1::2] + vectors[-1:])
            vectors = [join(*pair) for pair in pairs]
    places = [divmod(at, vectors[0].type.lanes) for at in range(count)]
    return [vectors[at].lane(lane) for at, lane in places]


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


def _padded(vector: Reg, filler: Reg) -> Reg:
    lanes = vector.type.lanes
    return vector.shuffle([min(lane, lanes) for lane in range(_power_of_two(lanes))], filler)


def _unzipped(a: Reg, b: Reg) -> tuple[Reg, Reg]:
    """The even lanes of both, and the odd ones."""
    both = range(2 * a.type.lanes)
    return a.shuffle(both[::2], b), a.shuffle(both[1::2], b)


def _zipped(a: Reg, b: Reg) -> tuple[Reg, Reg]:
    lanes = a.type.lanes
    order = [lane + side for lane in range(lanes) for side in (0, lanes)]
    return a.shuffle(order[:lanes], b), a.shuffle(order[lanes:], b)
