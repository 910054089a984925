"""`scipy.spatial`, whose `distance` takes Values too."""

from autograd.ops.replacements import others_from
from autograd.scipy.spatial import distance

__all__ = ["distance"]
__getattr__ = others_from("scipy.spatial")
