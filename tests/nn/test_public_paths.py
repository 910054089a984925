"""Neither a pickle nor a saved file depends on the private module that defines something."""

import functools
import pickle
import pickletools
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd as ag
import nn

# Written by `train`. It must go on loading wherever the classes and functions move.
MOVED = Path(__file__).parent / "io" / "fixtures" / "library-code-v2.safetensors"
X, T = (np.arange(24.0) % 5 / 4).reshape(6, 4), np.arange(6) % 2


def network():
    model = nn.Sequential(nn.Linear(4, 3, seed=0), ag.jit(nn.relu), nn.Linear(3, 2, seed=1))
    model.held = [ag.sigmoid, ag.vmap(nn.softplus), ag.grad(np.tanh), ag.Value, nn.MLP, nn.LBFGS()]
    return model


def train(checkpoint):
    model = network()
    nn.fit(
        model,
        X,
        T,
        loss=functools.partial(nn.hinge, margin=2.0),
        regularizer=nn.WeightDecay(0.1) + nn.TangentProp(0.1, nn.image_tangents((2, 2))),
        epochs=1,
        compile=False,
        checkpoint=checkpoint,
    )
    return model


def test_a_finished_run_loads_and_resumes_after_the_library_has_moved_its_code(tmp_path):
    resumed = train(shutil.copy(MOVED, tmp_path / "run"))  # raises if any code seems to differ
    assert_array_equal(nn.predict(resumed, X), nn.predict(nn.load(MOVED, network()), X))
    assert not np.array_equal(nn.predict(resumed, X), nn.predict(network(), X))


@pytest.mark.parametrize("name", sorted(set(nn.__all__) - set(ag.__all__)))
def test_a_pickle_has_the_public_path(name):
    pickled = pickle.dumps(getattr(nn, name))
    assert [x for _, x, _ in pickletools.genops(pickled) if isinstance(x, str)] == ["nn", name]
    assert pickle.loads(pickled) is getattr(nn, name)


def test_no_module_shadows_a_public_name():
    assert not {module.name for module in pkgutil.iter_modules(nn.__path__)} & set(nn.__all__)
