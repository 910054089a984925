"""`numpy.random` itself, under the name by which programs for HIPS autograd import it."""

import sys

import numpy.random

sys.modules[__name__] = numpy.random
