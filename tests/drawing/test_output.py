"""Files, notebooks, and text that must stay text."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import graphviz
import numpy as np
import pytest

import autograd as ag
from tests.drawing.reading import Picture

NAMES = [
    "a\"b'c",
    "{x|y}",
    "<b>bold</b>",
    "<script>alert(1)</script>",
    "&amp; &#65; & ]]>",
    r"\N \G \n \\ \l",
    "end\\",
    "权重 é",
    'charset="latin1"',
    "$a$  two spaces",
]
STARTS = {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}


def html_texts(value):
    return list(ElementTree.fromstring(value._repr_html_()).itertext())


@pytest.mark.parametrize("name", NAMES)
def test_names_come_out_as_typed(name):
    x = ag.Value(1.0, name=name)
    with ag.scope(name):
        y = ag.scope(name)(np.sin)(x)
    picture = Picture(ag.draw(y))
    assert (picture.titles, picture.clusters) == ([name, name], [name])
    assert "".join(html_texts(x)).startswith(name)
    assert repr(name) in repr(x)


@pytest.mark.parametrize(
    ("name", "shown"),
    [("a\n\0\ud800", r"a\n\x00\ud800"), (7, "7"), ("x" * 99999, "x" * 120 + "…")],
    ids=["control", "number", "long"],
)
def test_names_that_cannot_be_shown_as_they_are(name, shown):
    assert Picture(ag.draw(ag.Value(1.0, name=name))).titles == [shown]


@pytest.mark.parametrize("format", STARTS)
def test_pictures_are_made_without_any_program(format, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    drawing = ag.draw(np.sin(ag.Value(1.0)))
    assert isinstance(drawing, graphviz.Digraph)
    assert drawing.pipe(format=format).startswith(STARTS[format])
    by_name = drawing.render("one", directory=tmp_path, format=format)
    by_file = drawing.copy().render(outfile=tmp_path / f"new/图.{format}", cleanup=True)
    assert (by_name, by_file) == (
        str(tmp_path / f"one.{format}"),
        str(tmp_path / f"new/图.{format}"),
    )
    assert all(Path(path).read_bytes().startswith(STARTS[format]) for path in (by_name, by_file))
    assert not (tmp_path / "new/图.gv").exists()


def test_render_overwrites_nothing_that_it_was_told_to_keep(tmp_path):
    target = tmp_path / "kept.svg"
    target.write_text("mine")
    with pytest.raises(FileExistsError):
        ag.draw(ag.Value(1.0)).render(outfile=target, raise_if_result_exists=True)
    assert target.read_text() == "mine"
    with pytest.raises(ValueError, match="overwrite_source"):
        ag.draw(ag.Value(1.0)).render(target, outfile=target)


def test_a_drawing_shows_itself_in_a_notebook():
    assert "<svg" in ag.draw(ag.Value(1.0))._repr_mimebundle_()["image/svg+xml"]


def test_graphviz_loads_on_first_use_and_draw_stays_a_function():
    code = """
import sys, autograd as ag
ag.Value(1.0)._repr_html_()
assert not {"graphviz", "pygraphviz", "llvmlite"} & set(sys.modules)
ag.draw(ag.Value(1.0))
import autograd.drawing.style
from autograd import draw
assert callable(draw) and draw is ag.draw
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(ag.__file__).parent.parent)


def test_the_html_form_has_the_operation_numbers_and_gradient():
    w = ag.Value([[1.0, 3.0]], name="w")
    spread = np.std(w)
    assert html_texts(spread) == ["Value = np.std", "  scalar float64", "data", "1"]
    spread.backward()
    w.data[0, 0] = np.nan
    assert html_texts(w) == ["w", "  (1, 2) float64", "data", "NaN", "3", "grad", "-0.5", "0.5"]
    assert html_texts(ag.Value(np.ones((500, 500))))[-1] == "all 1"


def test_repr_gives_the_shape_when_the_numbers_do_not():
    assert repr(ag.Value(np.ones((500, 500)))).endswith("shape=(500, 500))")
    assert repr(ag.Value(np.ones((0, 3)))) == "Value([], shape=(0, 3))"


def test_the_pictured_example_is_up_to_date(tmp_path, monkeypatch):
    docs = Path(__file__).parents[2] / "docs"
    monkeypatch.chdir(tmp_path)
    exec((docs / "drawing.md").read_text("utf-8").split("```")[1].removeprefix("python"), {})
    made, kept = (
        "".join(ElementTree.parse(path).getroot().itertext()).split()
        for path in (tmp_path / "graph.svg", docs / "images/graph.svg")
    )
    assert sorted(made) == sorted(kept)


@pytest.fixture
def broken_pygraphviz(tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('libX11.so.6: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pygraphviz", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_without_an_engine_only_rendering_fails_and_says_what_to_install(
    broken_pygraphviz, tmp_path
):
    drawing = ag.draw(np.sin(ag.Value(1.0)))
    assert "sin" in Path(drawing.save(tmp_path / "graph.gv")).read_text("utf-8")
    for render in drawing.pipe, lambda: drawing.render(outfile=tmp_path / "graph.svg"):
        with pytest.raises(ImportError, match=r"(?s)libX11.so.6.*apt install.*pip install"):
            render()
    assert not (tmp_path / "graph.svg").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for dot is a shell script")
def test_without_pygraphviz_the_dot_program_renders(broken_pygraphviz, tmp_path):
    (tmp_path / "dot").write_text('#!/bin/sh\necho "$@"; /bin/cat')
    (tmp_path / "dot").chmod(0o755)
    drawing = ag.draw(ag.Value(1.0, name="权重"))
    assert drawing.pipe(format="svg", encoding="utf-8") == f"-Kdot -Tsvg\n{drawing.source}"
