"""What a ladder of differences says of claimed derivatives: right, wrong, or no telling."""

from typing import NamedTuple

import numpy as np

from autograd.check.differences import EPSILON, Estimates, Ladder

TOLERANCE = 1e-6  # relative error that a right derivative may have
PRECISION = 1e-5  # differences that are less certain than this confirm nothing
NEGLIGIBLE = 1e-9  # beside the function's other slopes, a slope this small is zero
AGREES, DISAGREES = 4, 30  # times the error of the differences; between them lies doubt
NOT_FINITE = "a result or a slope is not finite (ag.find_nan tells why)"


class Verdicts(NamedTuple):
    """Each field has one entry for each number read."""

    passed: np.ndarray
    refuted: np.ndarray
    is_final: np.ndarray  # more steps would add nothing
    claimed: np.ndarray
    measured: np.ndarray
    error: np.ndarray  # relative
    step: np.ndarray


def judge(
    found: Estimates, claimed: np.ndarray, scale: np.ndarray, changes: np.ndarray, ladder: Ladder
) -> Verdicts:
    """`scale` is the size of slopes like each claimed one, and `changes` the most that moving
    any input by its own size does to each number read."""
    length, reach = ladder.length, ladder.reach
    elsewhere = changes / reach
    slope, error = found.slope, found.error
    gap = np.nan_to_num(np.abs(claimed - slope), nan=np.inf, posinf=np.inf)
    excess = gap - TOLERANCE * np.abs(slope)
    agrees = (excess <= AGREES * error) & np.isfinite(error) & np.isfinite(gap)

    # The secant gives a scale where the slope has none, as at a minimum.
    scales = np.fmax(scale, found.secant)
    is_flat = found.secant == 0
    stays_zero = is_flat & (claimed == 0) & (found.step > TOLERANCE * (length or reach))
    is_lost = (np.abs(claimed) <= AGREES * error) & (error <= NEGLIGIBLE * elsewhere)
    is_sharp = (error <= TOLERANCE * np.abs(slope)) | (error <= NEGLIGIBLE * scales)
    is_sharp |= stays_zero & (found.step > TOLERANCE * reach)
    is_final = (agrees & is_sharp).any(0)
    # At a minimum as flat as that of x ** 8, each window's error is as large as its own secant.
    max_secant = np.max(found.secant, 0, initial=0, where=np.isfinite(found.secant))
    vanishes = (claimed == 0) & (error <= EPSILON * max_secant) & (error <= error[0] * EPSILON)
    confirms = agrees & ((error <= PRECISION * scales) | stays_zero | is_lost | vanishes)

    # A result that does not move at all may have been rounded away inside the function.
    doubt = error + is_flat * (EPSILON / found.step)
    is_resolved = is_flat | (error < found.secant / 1000)  # or the steps leap over whole waves
    disagrees = (excess > DISAGREES * doubt) & is_resolved
    disagrees[2:] &= disagrees[1:-1] & disagrees[:-2]  # noise does not keep that up
    disagrees[:2] = False
    columns = np.arange(len(claimed))
    against = np.argmin(np.where(disagrees, doubt, np.inf), 0)
    # Long steps miss fine detail and short ones drown in rounding, so a better one overrides.
    worst = gap + error
    is_shorter = np.arange(len(slope))[:, None] > against
    overridden = (4 * worst < gap[against, columns]) & (is_shorter | (4 * worst < np.abs(claimed)))
    refuted = disagrees.any(0) & ~overridden.any(0)

    passed = confirms.any(0) & ~refuted
    best = np.argmin(np.where(confirms | ~passed, error / np.fmax(scales, 1e-300), np.inf), 0)
    shown = np.where(refuted, against, best), columns
    size = np.where(refuted, np.fmax(np.abs(slope[shown]), np.abs(claimed)), scales[shown])
    size = np.where(passed & is_lost[shown], np.fmax(size, elsewhere), size)
    relative = np.where(gap[shown] == 0, 0, gap[shown] / size)
    step = found.step[shown[0], 0]
    return Verdicts(passed, refuted, is_final, claimed, slope[shown], relative, step)


def obstacle(found: Estimates, column: int, claimed: float) -> str:
    """Why the differences in this column settle nothing."""
    error, jump = found.error[:, column], np.abs(found.jump[:, column])
    if not np.isfinite(error[-1]):
        return "the point is on the edge of the function's domain, or of a branch"
    is_steady = (np.abs(np.diff(jump)) < jump[1:] / 100) & (jump[1:] > error[1:] / 2)
    if (is_steady[1:] & is_steady[:-1]).any():
        return "the point is on a kink, where the slopes on the two sides differ"
    rise = (found.secant * found.step)[:, column]
    if rise[-1] > np.max(rise, initial=0, where=np.isfinite(rise)) / 1000 and jump[-1] > 0:
        return "the function jumps here, or is rough at every scale"
    if not np.isfinite(claimed):
        return NOT_FINITE
    return "rounding hides the change in the result, as a huge offset would"
