"""Sparse Jacobians and Hessians, each also at ten times the size."""

import math
from functools import partial

import numpy as np
from rows import Row

CAMERAS, VIEWS = 50, 5  # and how many of them see each point


def brusselator(m, y):
    """Two species that react and diffuse on a periodic square grid."""
    xp, n = m.xp, math.isqrt(len(y) // 2)
    u, v = y.reshape(2, n, n)

    def laplacian(a):
        return sum(xp.roll(a, step, axis) for step in (1, -1) for axis in (0, 1)) - 4 * a

    du = 1 + u * u * v - 4.4 * u + 10 * laplacian(u)
    return xp.stack([du, 3.4 * u - u * u * v + 10 * laplacian(v)]).ravel()


def bundle_adjustment(points):
    """The errors of reprojection, by cameras with a rotation, a shift and three lens parameters."""
    rng = np.random.default_rng(0)
    seen_by = rng.integers(CAMERAS, size=points * VIEWS)
    seen, pixels = np.repeat(np.arange(points), VIEWS), rng.normal(size=(points * VIEWS, 2))

    def errors(m, x):
        xp = m.xp
        camera = x[: 9 * CAMERAS].reshape(CAMERAS, 9)[seen_by]
        point = x[9 * CAMERAS :].reshape(points, 3)[seen]
        angle = xp.sqrt(xp.sum(camera[:, :3] ** 2, axis=1, keepdims=True))
        axis, cosine = camera[:, :3] / angle, xp.cos(angle)
        along = xp.sum(axis * point, axis=1, keepdims=True) * (1 - cosine) * axis
        moved = cosine * point + xp.sin(angle) * xp.cross(axis, point) + along + camera[:, 3:6]
        image = -moved[:, :2] / (moved[:, 2:] + 10)
        r2 = xp.sum(image**2, axis=1, keepdims=True)
        lens = camera[:, 6:7] * (1 + camera[:, 7:8] * r2 + camera[:, 8:9] * r2**2)
        return (lens * image - pixels).ravel()

    return Row("sparse-jacobian", errors, partial(vector, 9 * CAMERAS + 3 * points))


def smoothed_rosenbrock(m, x):
    bends = x[2:] - 2 * x[1:-1] + x[:-2]
    valley = 100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2
    return m.xp.sum(valley) + m.xp.sum(m.xp.sqrt(1 + bends**2))


def vector(size, rng):
    return [rng.uniform(0.5, 1.5, size)]


def rows(scale, suffix):
    side = round(100 * math.sqrt(scale))
    return {
        f"stencil{suffix}": Row("sparse-jacobian", brusselator, partial(vector, 2 * side**2)),
        f"bundle{suffix}": bundle_adjustment(2000 * scale),
        f"banded{suffix}": Row(
            "sparse-hessian", smoothed_rosenbrock, partial(vector, 20000 * scale)
        ),
    }


ROWS = rows(1, "") | rows(10, "-10x")
