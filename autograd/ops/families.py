"""Makers of built-in primitives, one for each way of treating axes (see `engine/traits.py`)."""

from functools import partial

from autograd.engine.operation import builtin
from autograd.engine.traits import Family, MaskRule

elementwise = partial(builtin, family=Family.ELEMENTWISE, mask_rule=MaskRule.SCALES)
reduction = partial(builtin, family=Family.REDUCTION)
along_axis = partial(builtin, family=Family.ALONG_AXIS)
reshaping = partial(builtin, family=Family.SHAPE, mask_rule=MaskRule.MOVES)
stacked = partial(builtin, family=Family.STACKED, core=(2,))
