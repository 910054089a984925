"""Property tests for an operation, built in or your own. It needs the `testing` extra.

>>> from autograd.testing import POSITIVE, check_operation
>>> cube_root = ag.primitive(np.cbrt, lambda g, out, x: g / (3 * out**2))
>>> check_operation(cube_root, POSITIVE)
"""

from autograd.testing.factory import check_operation
from autograd.testing.strategies import BOOLEAN, COMPLEX, INTEGER, POSITIVE, REAL, Domain, Form

__all__ = ["BOOLEAN", "COMPLEX", "INTEGER", "POSITIVE", "REAL", "Domain", "Form", "check_operation"]
