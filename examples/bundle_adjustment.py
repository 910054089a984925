"""Find cameras and points from their images, and how the fit depends on the focal length."""

import numpy as np

import autograd as ag
from autograd.scipy.optimize import least_squares

CAMERAS = 4
# Two cameras are known, or else the whole scene could move, turn and grow at no cost.
KNOWN = np.array([[0.0, 0.0, 0.0, -1.0, 0.0, 5.0], [0.0, 0.1, 0.0, 1.0, 0.0, 5.0]])


def project(unknowns, lens, camera, point):
    """A camera is three numbers of a Cayley rotation, and a shift. The lens distorts radially."""
    free = 6 * (CAMERAS - len(KNOWN))
    poses = np.concatenate([KNOWN, unknowns[:free].reshape(-1, 6)])[camera]
    axis, p = poses[:, :3], unknowns[free:].reshape(-1, 3)[point]
    turn = np.cross(axis, p + np.cross(axis, p)) / (1 + np.sum(axis**2, axis=1, keepdims=True))
    seen = p + 2 * turn + poses[:, 3:]
    flat = seen[:, :2] / seen[:, 2:]
    return (4 + lens[0]) * flat * (1 + lens[1] * np.sum(flat**2, axis=1, keepdims=True))


def residuals(unknowns, lens, camera, point, pixels):
    return np.ravel(project(unknowns, lens, camera, point) - pixels)


def adjust(lens, guess, *data):
    jac = ag.sparse_jacobian(residuals)
    return least_squares(residuals, guess, jac, x_scale="jac", args=(lens, *data))


def objective(lens, guess, *data):
    """The mean squared distance of the fitted points from the origin."""
    return 3 * np.mean(adjust(lens, guess, *data).x[6 * (CAMERAS - len(KNOWN)) :] ** 2)


def problem(size=200):
    """A lens, a rough guess of the scene, and the data."""
    rng = np.random.default_rng(0)
    poses = [[0.1, 0.0, 0.0, 0.0, 1.0, 5.0], [-0.1, 0.0, 0.1, 0.0, -1.0, 5.0]]
    scene = np.append(poses, rng.uniform(-1, 1, 3 * size))
    camera, point = np.indices((CAMERAS, size)).reshape(2, -1)
    pixels = project(scene, np.zeros(2), camera, point) + rng.normal(0, 1e-3, (len(point), 2))
    return np.zeros(2), scene + rng.normal(0, 0.02, scene.shape), camera, point, pixels


if __name__ == "__main__":
    lens, *data = problem()
    fit = adjust(lens, *data)
    print(f"{fit.x.size} unknowns; the error is {np.std(fit.fun):.1e} after {fit.nfev} evaluations")
    print("the scene's spread, by focal length and distortion:", ag.grad(objective)(lens, *data))
