"""The engine's derivatives of a function of arrays, side by side with finite differences."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd.check.differences import Estimates, Ladder, moved
from autograd.check.tolerance import Verdicts, judge, obstacle
from autograd.engine.types import Operand
from autograd.tracing.graph import GuardFailed
from autograd.transforms.forward import transposed
from autograd.transforms.tape import Tape
from autograd.util.arrays import is_complex, is_inexact
from autograd.util.precision import wide

Function = Callable[..., Any]
ENTRIES = 100  # so many inputs, and as many results, are taken one by one
DIRECTIONS = 2  # for each array beyond those
REAL, IMAGINARY = "the real part of ", "the imaginary part of "
_OUTSIDE_DOMAIN = (ArithmeticError, AssertionError, ValueError, GuardFailed)


class Pattern(NamedTuple):
    """One entry of one of several arrays, or weights for all of its entries."""

    array: int
    entry: tuple[int, ...] | None
    weights: Any = None
    part: str = ""  # of a complex entry: REAL or IMAGINARY

    def of(self, data: np.ndarray) -> np.floating:
        number = np.vdot(data, self.weights) if self.entry is None else data[self.entry]
        return number.imag if self.part == IMAGINARY else number.real

    def spread(self, like: Sequence[Any], factor: float = 1.0) -> list[Any]:
        """The weights in their place among the arrays, with None for the others."""
        weights = self.weights
        if self.entry is not None:
            weights = np.zeros(np.shape(like[self.array]), complex if self.part else float)
            weights[self.entry] = 1j if self.part == IMAGINARY else 1
        return [factor * weights if at == self.array else None for at in range(len(like))]


class Finding(NamedTuple):
    """The slope of one reading of the results along one probe of the inputs."""

    probe: Pattern
    reading: Pattern
    obstacle: str  # why differences settle nothing, if so
    claimed: float
    measured: float
    error: float
    step: float


class Outcome(NamedTuple):
    """For one mode: a row for each probe, a column for each reading, and the worst of them."""

    passed: np.ndarray
    refuted: np.ndarray
    worst: Finding


def signed(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Random numbers, none so small that a wrong element could hide behind it."""
    return np.asarray(rng.uniform(0.5, 1, shape) * rng.choice([-1, 1], shape))


def _signed_like(rng: np.random.Generator, x: Any) -> np.ndarray:
    real = signed(rng, x.shape)
    return np.asarray(real + 1j * signed(rng, x.shape)) if is_complex(x) else real


def cotangents_for(outputs: Sequence[Any], seed: int) -> list[Any]:
    rng = np.random.default_rng(seed)
    return [_signed_like(rng, y).astype(y.dtype)[()] if is_inexact(y) else None for y in outputs]


def gradient_of(function: Function, seed: int) -> Function:
    """The gradient of a randomly weighted sum of the results, to be checked in its turn."""

    def gradient(*point: Operand) -> list[Any]:
        tape = Tape(function, point)
        return tape.pull(cotangents_for(tape.outputs, seed), keep=False)

    return gradient


class Comparison:
    """A function at a point. Its inputs move along `probes`, and its results are `readings`."""

    def __init__(
        self, function: Function, point: Sequence[Any], order: int, seed: int, entries: int
    ) -> None:
        self.point, self.order = point, order
        self.function = function
        for lower in range(1, order):
            self.function = gradient_of(self.function, seed + lower)
        self.tape = Tape(self.function, point)
        self.results = self.tape.outputs
        self.is_finite = all(np.isfinite(y).all() for y in self.results)
        self.rng = np.random.default_rng(seed)
        self.sizes = [_sizes(x) for x in point]
        self.probes = _patterns(point, entries, self._direction)
        self.readings = _patterns(self.results, entries, self._weights)
        self._ladders: dict[int, tuple[Pattern, Ladder]] = {}

    def _direction(self, array: int, count: int) -> np.ndarray:
        """Steps in proportion keep small entries in their domain; evener ones test them too."""
        shares = self.sizes[array] / np.max(self.sizes[array])
        shares = np.minimum(shares * (1e5 if count % 2 else 1), 1)
        return _signed_like(self.rng, self.point[array]) * shares

    def _weights(self, array: int, count: int) -> np.ndarray:
        return _signed_like(self.rng, self.results[array]) * np.isfinite(self.results[array])

    def _read(self, arrays: Sequence[Any]) -> np.ndarray:
        """The readings of arrays that are shaped as the results."""
        if not self.is_finite:  # or one discarded NaN would spoil a whole weighted sum
            arrays = [np.where(np.isfinite(y), x, 0) for x, y in zip(arrays, self.results)]
        return np.array([reading.of(arrays[reading.array]) for reading in self.readings], float)

    def _sample(self, probe: Pattern, step: float) -> Any:
        direction = probe.spread(self.point)
        try:
            # Through a tape, the function gets the kind of arguments that ag.grad gives it.
            results = Tape(self.function, moved(self.point, direction, step)).outputs
        except _OUTSIDE_DOMAIN:
            results = []
        if [y.shape for y in results] != [y.shape for y in self.results]:
            return np.full((2, len(self.readings)), np.nan)
        changes = [np.subtract(y, y0, dtype=wide(y0.dtype)) for y, y0 in zip(results, self.results)]
        return self._read(changes), self._magnitudes

    @functools.cached_property
    def _magnitudes(self) -> np.ndarray:
        """For each reading, the size whose rounding to float64 is like its own."""
        sizes = []
        for reading in self.readings:
            y = self.results[reading.array]
            terms = y[np.isfinite(y)] if reading.entry is None else y[reading.entry]
            coarseness = max(np.finfo(y.dtype).eps / np.finfo(float).eps, 1)
            sizes.append(
                float(np.hypot.reduce(np.abs(np.ravel(terms)), initial=0)) * float(coarseness)
            )
        return np.array(sizes, float)

    def ladder(self, probe: Pattern) -> Ladder:
        if id(probe) not in self._ladders:
            x, sizes = self.point[probe.array], self.sizes[probe.array]
            own = np.max(np.abs(x if probe.entry is None else x[probe.entry]), initial=0)
            size = float(np.max(sizes) if probe.entry is None else sizes[probe.entry])
            sample = functools.partial(self._sample, probe)
            ladder = Ladder(sample, size if own else 0.0, max(size, 1.0))
            self._ladders[id(probe)] = probe, ladder  # with the probe, so that its id stays its own
        return self._ladders[id(probe)][1]

    def claims(self, mode: str, probes: Sequence[Pattern]) -> np.ndarray:
        """The engine's slope of each reading (column) along each probe (row)."""
        if mode == "forward":
            push = transposed(self.tape).pull
            return np.array([self._read(push(probe.spread(self.point))) for probe in probes])
        columns = []
        for count, reading in enumerate(self.readings):
            factor = 0.75 if count % 2 else -1.25  # a cotangent of 1 would hide a rule that drops g
            gradient = self.tape.pull(reading.spread(self.results, factor))
            if not self.is_finite:
                gradient = [np.where(np.isfinite(g), g, 0) for g in gradient]
            columns.append([probe.of(gradient[probe.array]) / factor for probe in probes])
        return np.array(columns, float).T

    def compare(self, mode: str, probes: Sequence[Pattern] | None = None) -> Outcome:
        probes = probes or self.probes
        claims = self.claims(mode, probes)
        ladders = [self.ladder(probe) for probe in probes]
        sizes = np.where(np.isfinite(claims), np.abs(claims), 0)
        scales, changes = np.zeros_like(sizes), np.zeros(len(self.readings))
        lengths = np.array([ladder.length or ladder.reach for ladder in ladders])[:, None]
        inputs, outputs = (np.array([p.array for p in ps]) for ps in (probes, self.readings))
        for output in set(outputs):
            columns = outputs == output
            changes[columns] = np.max((sizes * lengths)[:, columns])
            for array in set(inputs):
                block = np.ix_(inputs == array, columns)
                scales[block] = np.max(sizes[block])
        if self.order > 1:  # the results are slopes, beside which curvature may be negligible
            changes = np.maximum(changes, np.max(np.nan_to_num(self._magnitudes, posinf=0)))

        rows = []
        for ladder, claimed, scale in zip(ladders, claims, scales):
            for found in ladder.widening():
                verdicts = judge(found, claimed, scale, changes, ladder)
                if verdicts.is_final.all():
                    break
            rows.append((verdicts, found))
        return _outcome(probes, self.readings, rows)

    def narrowed(self, mode: str, finding: Finding) -> Finding:
        """From a mismatch along a direction to one at a single entry, by halving the direction."""
        array, entry, weights, _ = finding.probe
        if entry is not None:
            return finding
        column, step = self._column(finding), finding.step
        support, gap = np.arange(weights.size), finding.claimed - finding.measured
        while len(support) > 1:
            half, rest = np.array_split(support, 2)
            probe = Pattern(array, None, np.zeros_like(weights))
            probe.weights.flat[half] = weights.flat[half]
            slope = (self._sample(probe, step)[0] - self._sample(probe, -step)[0]) / (2 * step)
            own = (self.claims(mode, [probe])[0] - slope)[column]
            is_in_rest = abs(own) < np.nan_to_num(abs(gap - own), nan=np.inf)
            support, gap = (rest, gap - own) if is_in_rest else (half, own)
        entry = tuple(map(int, np.unravel_index(support[0], weights.shape)))
        outcome = self.compare(mode, _parts(self.point, array, entry))
        return outcome.worst if outcome.refuted.any() else finding

    def _column(self, finding: Finding) -> int:
        return next(at for at, reading in enumerate(self.readings) if reading is finding.reading)

    def curve(self, finding: Finding) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Steps, and the relative errors of the plain and the extrapolated differences at each."""
        ladder = self.ladder(finding.probe)
        found = ladder.estimates(ladder.top, ladder.bottom)
        column = self._column(finding)
        size = max(abs(finding.claimed), abs(finding.measured)) or 1.0
        plain, better = (
            np.abs(x[:, column] - finding.claimed) / size for x in (found.central, found.slope)
        )
        return found.step[:, 0], plain, better


def _outcome(
    probes: Sequence[Pattern], readings: Sequence[Pattern], rows: list[tuple[Verdicts, Estimates]]
) -> Outcome:
    table = Verdicts(*map(np.array, zip(*[verdicts for verdicts, _ in rows])))
    passed, refuted = table.passed, table.refuted
    if not (passed | refuted).all():  # at a singular point, NaN is a fair answer for every slope
        refuted = refuted & np.isfinite(table.claimed)
    if refuted.any():
        gaps = np.nan_to_num(np.abs(table.claimed - table.measured), nan=np.inf)
        badness = np.where(refuted, gaps, -1)
    else:
        badness = np.where(passed, table.error, np.where(table.refuted, 1e300, np.inf))
    at = row, column = divmod(int(np.argmax(badness)), len(readings))
    reason = "" if passed[at] or refuted[at] else obstacle(rows[row][1], column, table.claimed[at])
    numbers = table.claimed[at], table.measured[at], table.error[at], table.step[at]
    return Outcome(passed, refuted, Finding(probes[row], readings[column], reason, *numbers))


def _sizes(x: np.ndarray) -> np.ndarray:
    """The size of each entry. One that has none, such as 0, takes that of the others."""
    sizes = np.abs(x)
    has_size = np.isfinite(sizes) & (sizes > 1e-280)
    return np.where(has_size, sizes, np.max(sizes, initial=0, where=has_size) or 1.0)


def _parts(arrays: Sequence[Any], at: int, entry: tuple[int, ...]) -> list[Pattern]:
    """A pattern for each real number in an entry."""
    parts = (REAL, IMAGINARY) if is_complex(arrays[at]) else ("",)
    return [Pattern(at, entry, None, part) for part in parts]


def _patterns(arrays: Sequence[Any], entries: int, draw: Function) -> list[Pattern]:
    """Each entry of the smallest arrays, as far as `entries` goes, and draws for the others."""
    patterns = []
    for at in sorted(range(len(arrays)), key=lambda at: arrays[at].size):
        if is_inexact(x := arrays[at]):
            entries -= x.size
            if entries >= 0 or x.size <= DIRECTIONS:
                patterns += [p for entry in np.ndindex(x.shape) for p in _parts(arrays, at, entry)]
            else:
                patterns += [Pattern(at, None, draw(at, count)) for count in range(DIRECTIONS)]
    return patterns
