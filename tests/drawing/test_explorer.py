import base64
import html
import json
import re
import subprocess
import sys
import zlib

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.drawing.explorer import arrays
from tests.drawing import explored


def contents(explorer):
    packed = re.search(r'type="text/plain">(.*?)<', explorer.html)[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def by_title(explorer):
    return {item["title"]: item for item in contents(explorer)["items"]}


def test_small_arrays_are_tables_and_large_ones_maps():
    items = by_title(ag.explore(explored.small()))
    assert items["w"]["data"]["table"] == [["1", "2"], ["3", "4"]]
    assert items["wide"]["grad"]["range"] == ["-2", "2"]
    assert sum(items["wide"]["grad"]["counts"]) == 200


def test_a_sampled_map_keeps_a_lone_nan():
    x = np.ones((300, 300))
    x[151, 151] = np.nan
    (array,) = arrays.described([x])
    assert base64.b64decode(array["codes"]).count(arrays.NAN) == 1
    assert "the map samples 64 × 64 of 300 × 300" in array["notes"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("x", "ends"),
    [
        (np.tile([-1e308, 1e308], 50), ["-1e+308", "1e+308"]),
        (np.full(100, np.inf), ["0", "0"]),
        (np.arange(100) > 5, ["0", "1"]),
        (np.full(100, 3 + 4j), ["5", "5"]),
    ],
)
def test_unusual_arrays(x, ends):
    assert arrays.described([x])[0]["range"] == ends


def test_a_function_shows_its_lines_and_runs_once():
    calls = []

    def f(x):
        calls.append(1)
        y = np.sin(x)
        return np.sum(y)

    items = by_title(ag.explore(ag.grad(f), np.ones(2)))
    assert items["∂ sin"]["line"][1] == "y = np.sin(x)"
    assert len(calls) == 1


def test_a_value_shows_the_users_module_and_not_ours():
    class Net(nn.Module):
        def __init__(self):
            self.layer = nn.Linear(2, 2)

        def __call__(self, x):
            return self.layer(x)

    place, text = by_title(ag.explore(Net()(np.ones((3, 2)))))["add"]["line"]
    assert place.startswith(__file__)
    assert text == "def __call__(self, x):"


def test_a_compiled_function():
    items = contents(ag.explore(ag.jit(lambda x: np.sin(x) * x), np.ones(3)))["items"]
    assert items[0]["title"] == "x"


def test_names_stay_text():
    explorer = ag.explore(explored.hostile())
    assert set(explored.HOSTILE) <= set(by_title(explorer))
    assert explorer.html.count("</script>") == 2
    assert "<script" not in explorer._repr_html_()


def test_one_file_with_the_plain_drawing(tmp_path):
    explorer = ag.explore(explored.small())
    text = explorer.save(tmp_path / "new" / "graph.html").read_text("utf-8")
    assert "http" not in re.sub(r"[\w+/=]{200,}", "", text)
    assert b"hidden" in base64.b64decode(re.search(r'base64,(.*?)"', text)[1])
    assert html.escape(text) in explorer._repr_html_()


def test_bad_input():
    with pytest.raises(TypeError, match="Expected a Value or a function"):
        ag.explore(np.ones(2))
    with pytest.raises(ValueError, match="depth must be"):
        ag.explore(ag.Value(1.0), depth=-1)
    with pytest.raises(ag.TraceError):
        ag.explore(lambda x: x * x.data, np.ones(2))


@pytest.mark.parametrize("model", [explored.gpt, explored.recurrent])
def test_real_models_are_whole_and_small(model):
    loss = model()
    explorer = ag.explore(loss)
    assert len(explorer._repr_html_().encode()) < 3e6
    graph = contents(explorer)
    members = [at for item in graph["items"] for at in item.get("members", [])]
    assert sorted([*members, graph["root"]]) == list(range(len(graph["items"])))
    assert len(graph["layouts"]) < 40


def test_it_loads_lazily():
    program = "import sys, autograd; assert 'autograd.drawing.explorer.page' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
