import copy
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file

import autograd as ag
import nn

FIXTURES = Path(__file__).parent / "fixtures"  # as released: never write them again
# The sines of 0 to 19. A checkpoint knows its data to the last bit, in which C libraries differ.
X = np.array(
    [
        [0.0, 0.8414709848078965],
        [0.9092974268256817, 0.1411200080598672],
        [-0.7568024953079282, -0.9589242746631385],
        [-0.27941549819892586, 0.6569865987187891],
        [0.9893582466233818, 0.4121184852417566],
        [-0.5440211108893698, -0.9999902065507035],
        [-0.5365729180004349, 0.4201670368266409],
        [0.9906073556948704, 0.6502878401571168],
        [-0.2879033166650653, -0.9613974918795568],
        [-0.750987246771676, 0.14987720966295234],
    ]
)
T = np.arange(10) % 2


class Parts(nn.Module):
    def __init__(self, **parts):
        vars(self).update(parts)


def varied(k):
    weight = ag.Value(k * np.arange(6.0).reshape(2, 3).T, name="w")
    table = {"é/x": ag.Value(np.full(2, k, "f2")), 3: ag.Value(np.zeros((0, 2)))}
    return Parts(weight=weight, gain=ag.Value(np.float32(k)), again=weight, table=table)


def assert_same(first, second):
    for a, b in zip(ag.leaves(first), ag.leaves(second), strict=True):
        assert_array_equal(a.data, b.data, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.safetensors"


def test_a_model_comes_back_new_with_its_shapes_dtypes_and_ties(path):
    nn.save(varied(2), path)
    like = varied(0)
    for file in path, FIXTURES / "model-v1.safetensors":
        loaded = nn.load(file, like)
        assert_same(loaded, varied(2))
        assert loaded.again is loaded.weight and loaded.weight.name == "w"
        loaded.weight.data[0] = 7
    assert_same(like, varied(0))


def test_bare_trees_and_strided_arrays_are_saved(path):
    nn.save({"z": X.T, "a": (X[::-2], ag.Value(3.0))}, str(path))
    loaded = nn.load(path, {"a": (np.zeros((5, 2)), ag.Value(0.0)), "z": np.zeros((2, 10))})
    assert_array_equal(loaded["z"], X.T)
    assert_array_equal(loaded["a"][0], X[::-2])
    assert loaded["a"][1].item() == 3


@pytest.mark.parametrize(
    ("like", "cause"),
    [
        (nn.MLP([2, 4, 2]), r"layers.0.bias has shape \(3,\) in the file, \(4,\) in the model"),
        (nn.MLP([2, 3, 2], dtype="f4"), "dtype float64 in the file, float32 in the model"),
        (nn.MLP([2, 3]), "layers.1.bias is only in the file"),
        (nn.MLP([2, 3, 2], skip=True), "skip.weight is only in the model"),
    ],
)
def test_another_model_is_told_the_difference(path, like, cause):
    nn.save(nn.MLP([2, 3, 2]), path)
    with pytest.raises(ValueError, match=cause):
        nn.load(path, like)


@pytest.mark.parametrize("make", [lambda: ag.Value(1.0), lambda: nn.Linear(1, 1)])
def test_other_ties_are_refused(path, make):
    a, b = make(), make()
    nn.save(Parts(a=a, b=b, c=a), path)
    with pytest.raises(ValueError, match="c is tied to a in the file, to b in the model"):
        nn.load(path, Parts(a=a, b=b, c=b))


def test_what_cannot_be_saved_is_refused(path):
    with pytest.raises(ValueError, match=r"the name 'p\.1'"):
        nn.save(Parts(p={1: ag.Value(1.0), "1": ag.Value(2.0)}), path)
    with pytest.raises(TypeError, match="model comes first"):
        nn.save(path, varied(1))
    with pytest.raises(FileNotFoundError, match="folder"):
        nn.save(varied(1), path / "inside")
    assert not list(path.parent.iterdir())


def test_truncated_foreign_and_newer_files_are_refused(path):
    whole = (FIXTURES / "model-v1.safetensors").read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="truncated"):
            nn.load(path, varied(0))
    for metadata, cause in (None, "no format version"), ({"valuegrad.version": "4"}, "version 4"):
        save_file({"w": X}, path, metadata)
        with pytest.raises(ValueError, match=cause):
            nn.load(path, varied(0))


def test_no_changed_bit_goes_unnoticed(path):
    nn.save(Parts(w=ag.Value([1.0, 2.0]), mean=np.ones(1), name="a"), path)
    whole = path.read_bytes()
    for at in range(len(whole)):
        for bits in 1, 3:  # 3 turns version 2 into 1
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bits]) + whole[at + 1 :])
            with pytest.raises(ValueError, match=r"damaged|version"):
                nn.load(path, Parts(w=ag.Value([0.0, 0.0]), mean=None))


def test_a_save_that_is_killed_leaves_the_old_file(path):
    nn.save(varied(2), path)
    code = "import os, sys, nn; os.fsync = lambda _: os._exit(9); "
    code += "nn.save(nn.MLP([2, 2]), sys.argv[1])"
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 9
    assert_same(nn.load(path, varied(0)), varied(2))


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and modes")
def test_a_save_keeps_links_and_permissions_and_no_draft(path):
    nn.save(varied(1), path)
    path.chmod(0o600)
    path.with_name("link").symlink_to(path)
    nn.save(varied(2), path.with_name("link"))
    assert_same(nn.load(path, varied(0)), varied(2))
    assert path.stat().st_mode & 0o777 == 0o600 and len(os.listdir(path.parent)) == 2


def train(**settings):
    model = nn.MLP([2, 3, 2], seed=0)
    usual = {"optimizer": nn.Adam(0.1), "epochs": 6, "batch_size": 5, "validation": (X, 1 - T)}
    return model, nn.fit(model, X, T, **usual | settings)


@pytest.mark.parametrize(
    ("optimizer", "dtype", "bits", "compile"),
    [
        (nn.Adam(0.1), "f4", np.random.PCG64, True),
        (nn.SGD(lambda step: 1 / (1 + step), 0.9), "f8", np.random.MT19937, False),
        (nn.SGD(0.1), "f4", np.random.Philox, False),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(path, optimizer, dtype, bits, compile):
    def run(interrupt_at=None, **more):
        batches = []

        def augment(X, rng):
            batches.append(X)
            if len(batches) == interrupt_at:
                raise KeyboardInterrupt
            return X + rng.normal(size=X.shape) / 10

        model = nn.Sequential(nn.Dropout(0.2), nn.MLP([2, 3, 2], seed=0, dtype=dtype))
        more |= {"optimizer": optimizer, "seed": np.random.Generator(bits(1)), "compile": compile}
        history = nn.fit(model, X, T, epochs=5, batch_size=4, augment=augment, **more)
        return model, history, len(batches)

    with pytest.raises(KeyboardInterrupt):
        run(8, checkpoint=path)
    (model, history, steps), (unbroken, expected, _) = run(checkpoint=path), run()
    assert_same(model, unbroken)
    assert (history, steps) == (expected, 9)


def test_early_stopping_is_resumed_and_stays_stopped(path):
    unbroken, expected = train(epochs=50, patience=3)
    assert expected.stopped
    train(epochs=len(expected.loss) - 1, patience=3, checkpoint=path)
    for _ in range(2):
        model, history = train(epochs=50, patience=3, checkpoint=path)
        assert_same(model, unbroken)
        assert history == expected


def test_scipy_restarts_from_the_saved_weights(path):
    settings = {"optimizer": nn.LBFGS(), "batch_size": None, "checkpoint": path}
    model, first = train(epochs=3, **settings)
    assert_same(nn.load(path, model), model)
    second = nn.fit(model, X, T, optimizer=nn.LBFGS(), epochs=3)
    resumed, history = train(**settings)
    assert_same(resumed, model)
    assert history.loss == first.loss + second.loss


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_every_version_resumes(path, version):
    shutil.copy(FIXTURES / f"checkpoint-v{version}.safetensors", path)
    epochs = []
    _, history = train(checkpoint=path, callback=lambda _, h: epochs.append(len(h.loss)))
    expected = train()[1]
    assert epochs == [4, 5, 6] and history.best_epoch == expected.best_epoch
    assert_allclose(history.validation_loss, expected.validation_loss, rtol=1e-10)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"optimizer": nn.SGD()}, "optimizer Adam, and this run has SGD"),
        ({"batch_size": 2}, "batch_size 5, and this run has 2"),
        ({"validation": None}, "validation_examples 10"),
        ({"epochs": 2}, "3 epochs, more than 2"),
    ],
)
def test_another_run_leaves_a_checkpoint_alone(path, settings, cause):
    before = Path(shutil.copy(FIXTURES / "checkpoint-v1.safetensors", path)).read_bytes()
    with pytest.raises(ValueError, match=cause):
        train(checkpoint=path, **settings)
    assert path.read_bytes() == before


def test_a_checkpoint_is_neither_a_saved_model_nor_shared(path):
    nn.save(nn.MLP([2, 3, 2]), path)
    with pytest.raises(ValueError, match="saved model"):
        train(checkpoint=path)
    with pytest.raises(ValueError, match="share one checkpoint"):
        nn.best_of([nn.MLP([2, 2])], X, T, validation=(X, T), checkpoint=path)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
class TestCopies:
    def test_values_and_models(self, clone):
        model = varied(2)
        np.sum(model.weight**2).backward()
        twin = clone(model)
        assert_same(twin, model)
        assert twin.again is twin.weight
        assert_array_equal(twin.weight.grad, 2 * model.weight.data)
        twin.weight.data[0] = 7
        assert_same(model, varied(2))

    @pytest.mark.parametrize("optimizer", [nn.SGD(0.1, 0.9), nn.Adam(0.1)])
    def test_an_optimizer_in_the_middle_of_a_run(self, clone, optimizer):
        def advance(model, step):
            nn.cross_entropy(model(X), T).backward()
            step()
            return model

        model = nn.Sequential(nn.Dropout(), nn.MLP([2, 3, 2], nn.relu, seed=0))
        step = optimizer.stepper(model)
        advance(model, step)
        assert_same(advance(*clone((model, step))), advance(model, step))

    def test_minimizers(self, clone):
        for optimizer in nn.LBFGS(1e-3, 4), nn.Newton(1e-2), nn.ConjugateGradient(0.1):
            assert clone(optimizer).options() == optimizer.options()

    @pytest.mark.parametrize("function", [nn.softplus, nn.MLP([2, 2]), ag.grad(np.sum)])
    def test_compiled_functions(self, clone, function):
        compiled = ag.jit(function)
        with ag.no_grad():
            expected = compiled(X)
            assert_array_equal(clone(compiled)(X), expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_the_copy_of_a_constant_is_a_constant(duplicate):
    frozen = duplicate(ag.stop_gradient(ag.Value([1.0, 2.0])))
    np.sum(frozen * ag.Value(3.0)).backward()
    assert frozen.grad is None and np.array(frozen).tolist() == [1, 2]


class Standardised(nn.Module):
    def __init__(self, inputs=None):
        self.layer = nn.Linear(2, 2, mask=np.ones((2, 2)) if inputs is None else np.eye(2))
        self.mean = self.scale = None
        if inputs is not None:
            self.mean, self.scale = np.mean(inputs, axis=0), np.std(inputs)

    def __call__(self, x):
        return self.layer((x - self.mean) / self.scale)


def test_arrays_that_are_no_parameters_are_kept_too(tmp_path):
    inputs = np.array([[1.0, 2.0], [3.0, 6.0]])
    model = Standardised(inputs)
    nn.fit(model, inputs, [0, 1], epochs=1, checkpoint=tmp_path / "run", compile=False)
    nn.save(model, tmp_path / "model")
    for name in "run", "model":
        loaded = nn.load(tmp_path / name, like=Standardised())
        assert np.array_equal(nn.predict(loaded, inputs), nn.predict(model, inputs))
    like = Standardised()
    del like.mean
    with pytest.raises(ValueError, match=r"no place for: \['mean'\]"):
        nn.load(tmp_path / "model", like=like)


def test_a_version_1_file_with_constants_loads():
    loaded = nn.load(FIXTURES / "constants-v1.safetensors", like=Standardised())
    assert (loaded.mean.tolist(), loaded.scale) == ([2, 4], np.sqrt(3.5))
    assert loaded.layer.mask.tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize("version", [1, 2])
def test_a_parameter_that_a_file_holds_as_a_constant_loads(version):
    like = nn.MLP([2, 2, 2, 1])
    like.layers[0].weight, like.layers[2].bias = np.zeros((2, 2)), None
    like.gain = ag.Value(0.0)
    like.gain = 7.0 if version == 1 else 0.0  # version 1 holds no Python numbers
    file = FIXTURES / f"plain-weights-v{version}.safetensors"
    loaded = nn.load(file, like)
    first, second, _ = loaded.layers
    assert first.weight.tolist() == second.weight.tolist() == [[1, 2], [3, 4]]
    assert (first.bias.tolist(), loaded.gain.item()) == ([5, 6], 7)
    assert [p.is_leaf for p in loaded.parameters()] == [True] * 6
    like.layers[0].bias = np.zeros(3)
    with pytest.raises(ValueError, match=r"layers\.0\.bias has shape \(2,\) in the file"):
        nn.load(file, like)


@pytest.mark.parametrize("remake", [lambda m: m, ag.no_grad()(ag.jit(lambda m: m))])
def test_buffers_are_saved_and_stay_buffers(path, remake):
    def make():
        return Parts(norm=nn.BatchNorm(2), counts=[nn.Buffer(0)])

    model = make()
    with nn.training(model):
        model.norm(X)
    model.counts[0] += 3
    nn.save(remake(model), path)
    loaded = nn.load(path, make())
    assert_array_equal(loaded.norm(X).data, model.norm(X).data)
    assert type(loaded.counts[0]) is nn.Buffer and loaded.counts[0] == 3
    assert len(loaded.parameters()) == 2 and loaded.norm.mean.is_constant


def test_the_oldest_files_leave_weights_that_were_set_to_arrays_to_like():
    like, file = nn.MLP([2, 2, 2, 1]), FIXTURES / "omitted-weights-v1.safetensors"
    like.layers[2].bias = None
    with pytest.raises(ValueError, match=r"layers\.0\.weight is only in the model"):
        nn.load(file, like)
    like.layers[0].weight = like.layers[1].weight = np.eye(2)
    like.layers[0].bias = np.array([5, 6])
    assert nn.load(file, like).layers[0].bias.tolist() == [5, 6]
