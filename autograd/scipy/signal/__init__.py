"""`scipy.signal`, for Values too."""

from autograd.ops.replacements import others_from
from autograd.scipy.signal.convolution import (
    convolve,
    convolve2d,
    correlate,
    correlate2d,
    fftconvolve,
)
from autograd.scipy.signal.filtering import lfilter

__all__ = ["convolve", "convolve2d", "correlate", "correlate2d", "fftconvolve", "lfilter"]
__getattr__ = others_from("scipy.signal")
