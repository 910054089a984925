"""Checking and drawing functions of complex numbers."""

import numpy as np
import pytest

import autograd as ag

Z = np.array([1 + 2j, -0.5 + 0.3j, 0.7 - 1j])
MANY = np.exp(np.linspace(0, 1 + 9j, 150))


@pytest.mark.parametrize("z", [Z, Z.astype(np.complex64), MANY, 1j])
def test_right_rules_pass(z):
    assert ag.gradcheck(lambda z, x: np.exp(z * x) * np.conj(z) + abs(z), z, 0.5)


@pytest.mark.parametrize("z", [Z, MANY])
def test_a_missing_conjugate_is_found(z):
    wrong = ag.primitive(np.square, lambda g, out, z: 2 * g * z, name="wrong")
    with pytest.raises(ag.GradcheckError, match=r"(?s)wrong.*part of"):
        ag.gradcheck(wrong, z)
    assert ag.gradcheck(ag.primitive(np.square, lambda g, out, z: 2 * g * np.conj(z)), z)


def test_a_nan_in_the_imaginary_part_is_found():
    report = ag.find_nan(lambda z: abs(z + 1).sum(), np.append(Z, complex(0, np.nan)))
    assert report.entry == (3,) and np.isnan(report.number.imag) and "nan" in str(report)
    assert ag.find_nan(lambda z: abs(1 / z[::-1]), np.append(MANY, 0)).operation == "divide"


def test_drawings_show_moduli(tmp_path):
    z = ag.Value(MANY)
    loss = np.sum(abs(np.tanh(z * Z[0] / 9)))
    loss.backward()
    assert "moduli 1 to 2.718" in ag.draw(loss).source
    ag.explore(loss).save(tmp_path / "graph.html")
    assert str(ag.gradient_flow(loss))
