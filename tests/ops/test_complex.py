"""On complex numbers, every operation that NumPy defines there is right or raises."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd as ag
from autograd.testing import checks
from autograd.testing.factory import for_calls
from tests.ops.entries import calls_deprecated_functions
from tests.ops.test_coverage import ENTRIES

ON_FLOATS = [entry for entry in ENTRIES if any(d.kind is float for d in entry.domains)]
MUST_WORK = """
absolute add angle arccos arcsin arcsinh arctan average concatenate conjugate convolve
correlate cos cov cumprod cumsum diff divide dot einsum exp imag inner kron log matmul matvec mean
multiply outer pad polyval power prod real sign sin sqrt square std sum tanh tensordot trace var
vdot vecdot vecmat where
linalg.cholesky linalg.cond linalg.det linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh
linalg.inv linalg.lstsq linalg.matrix_norm linalg.matrix_power linalg.matrix_rank linalg.multi_dot
linalg.norm linalg.pinv linalg.qr linalg.slogdet linalg.solve linalg.svd linalg.svdvals
linalg.tensorinv linalg.tensorsolve linalg.vector_norm
autograd.expm autograd.solve_triangular cho_solve
fft.fft fft.fft2 fft.fftn fft.fftshift fft.hfft fft.ifft fft.ifft2 fft.ifftn fft.ifftshift
fft.irfft fft.irfft2 fft.irfftn
scipy.sparse.spsolve
"""
Z = np.array([0.5 + 1j, -1 + 0.25j])


@calls_deprecated_functions
@pytest.mark.parametrize("entry", ON_FLOATS, ids=lambda entry: entry.name)
def test_right_or_refused(entry):
    outcomes = set()

    def run(call):
        try:
            with warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning):
                case = checks.Case(entry.call, entry.options.get("reference", entry.call), call)
        except (TypeError, ValueError, np.exceptions.ComplexWarning):  # NumPy does not define it
            return
        try:
            with warnings.catch_warnings(action="error", category=np.exceptions.ComplexWarning):
                for check, order in checks.CHECKS.items():
                    if order <= entry.options.get("order", 2) and (
                        case.differentiable or not order
                    ):
                        check(case)
            outcomes.add("right")
        except TypeError:
            outcomes.add("refused")

    domains = [d._replace(kind=complex) if d.kind is float else d for d in entry.domains]
    for_calls(run, domains, entry.options.get("forms"), 5, seed=1)
    assert outcomes == {"right"} or entry.name not in MUST_WORK.split()


def test_the_gradient_descends():
    z = ag.Value(Z)
    np.sum(abs(z) ** 2).backward()
    assert_allclose(z.grad, 2 * Z)
    assert ag.grad(lambda z: (z * (2 + 3j)).real)(1j) == 2 - 3j
    assert ag.grad(lambda x: np.exp(1j * x).imag)(np.float32(0)).dtype == np.float32


def test_interp_keeps_the_imaginary_part_of_its_table():
    def power(x, table):
        return abs(np.interp(x, [0, 1], table)) ** 2

    between = 0.75 * Z[0] + 0.25 * Z[1]
    derivatives = ag.value_and_grad(power, (0, 1))
    for run in derivatives, ag.jit(derivatives):
        value, (by_x, by_table) = run(0.25, Z)
        assert_allclose(value, abs(between) ** 2)
        assert_allclose(by_x, 2 * (between.conjugate() * (Z[1] - Z[0])).real)
        assert_allclose(by_table, 2 * between * np.array([0.75, 0.25]))


@pytest.mark.parametrize(
    "call", [lambda x: np.cov(x, aweights=Z), lambda x: np.polyfit(x, x, 1, w=Z)]
)
def test_complex_weights_do_not_lose_their_imaginary_part(call):
    with pytest.raises(TypeError, match="complex"):
        call(ag.Value([1.0, 2.0]))


def test_a_complex_result_has_no_gradient():
    with pytest.raises(TypeError, match=r"complex.*np\.real"):
        ag.grad(lambda z: z * z)(1j)
    with pytest.raises(TypeError, match=r"complex.*np\.real"):
        (ag.Value(1.0) * 1j).backward()
    with pytest.raises(ag.ConversionError):
        complex(ag.Value(1j))
    with pytest.raises(ag.ConversionError):
        np.asarray(ag.Value(Z))


@pytest.mark.parametrize("mode", ["auto", "forward", "reverse"])
def test_a_jacobian_needs_one_real_side(mode):
    x = Z.real.copy()
    assert_allclose(
        ag.jacobian(lambda x: np.exp(1j * x), mode=mode)(x), np.diag(1j * np.exp(1j * x))
    )
    assert_allclose(ag.jacobian(lambda z: abs(z) ** 2, mode=mode)(Z), np.diag(2 * Z))
    for derivative in ag.jacobian(np.sin, mode=mode), ag.hessian(lambda z: np.sum(abs(z))):
        with pytest.raises(TypeError, match=r"ag\.jvp"):
            derivative(Z)


def test_the_parts_are_views():
    def f(z):
        z = z * 1
        part = z.imag
        z[0] = 2j * z[1]
        z.real[1] = part[0] ** 2
        return np.sum(abs(z) ** 2 * [1, 2])

    assert ag.value_and_grad(f)(Z)[0] == f(Z)
    step = np.array([0, 1e-6])
    slopes = [(f(Z + way * step) - f(Z - way * step)) / 2e-6 for way in (1, 1j)]
    assert_allclose(ag.grad(f)(Z), [0, slopes[0] + 1j * slopes[1]], rtol=1e-8)


def test_a_long_sum_of_complex64_keeps_its_digits():
    z, ones = np.complex64(0.1 + 0.1j), np.full((2_000_000, 2), 0.1, np.float32)
    found = ag.grad(lambda z: np.sum(abs(z * ones) ** 2))(np.full(2, z))
    assert found.dtype == np.complex64
    assert_allclose(found, 2 * 2e4 * z, rtol=1e-6)
