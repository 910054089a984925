"""What the rest of the library may assume about a primitive, without knowing which it is."""

import enum


class Family(enum.Enum):
    """How a primitive treats axes. `vmap` and the compiler have one rule for each family."""

    ELEMENTWISE = enum.auto()  # the arguments broadcast
    REDUCTION = enum.auto()  # keywords `axis` (a tuple, not negative) and `keepdims`
    ALONG_AXIS = enum.auto()  # arguments of equal rank, and a keyword `axis` (not negative)
    SHAPE = enum.auto()  # a view of one argument, by a keyword `shape`, `axes` or `axis`
    INDEX = enum.auto()  # a keyword `index`, whose arrays are the last arguments
    STACKED = enum.auto()  # works on the trailing `core` axes; the leading ones broadcast
    SUBROUTINE = enum.auto()  # runs a whole recorded function
    LOOP = enum.auto()  # runs a recorded function again and again
    SIZED = enum.auto()  # runs a function for a count that is known only then
    OPAQUE = enum.auto()  # nothing is known


class MaskRule(enum.Enum):
    """How the mask of live elements passes back through a primitive. See `masks`."""

    SCALES = enum.auto()  # multiplies by a derivative that may be infinite or NaN
    PASSES = enum.auto()  # elementwise, with a finite constant derivative
    MOVES = enum.auto()  # only copies and adds, so its rule moves a mask as it does a cotangent
    SELECTS = enum.auto()  # moves some elements and discards the others
    DELEGATES = enum.auto()  # its joint rule takes and returns masks too
    MIXES = enum.auto()  # any input may reach any output, so the mask ends here
