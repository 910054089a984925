"""Each action of the explorer, in Chromium. `make test-browser` runs these."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import autograd as ag
from tests.drawing import explored


@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert path, "Chromium was not found. Put it on the PATH, or set CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A page that fails the test if its script raises or it asks the network for anything."""
    page, problems = browser.new_page(offline=True, color_scheme="null"), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith("http") and problems.append(r.url))
    yield page
    page.close()
    assert not problems


@pytest.fixture
def visit(page, tmp_path):
    def visit(*subject):
        page.goto(ag.explore(*subject).save(tmp_path / "graph.html").as_uri())
        expect(page.locator(".node").first).to_be_visible()

    return visit


def node(page, title):
    return page.locator("#scene").get_by_label(title, exact=True)


def test_pan_zoom_and_fit(page, visit):
    visit(explored.small())
    place = node(page, "wide").bounding_box
    start = place()
    page.mouse.move(20, 300)
    page.mouse.down()
    page.mouse.move(70, 320)
    page.mouse.up()
    assert place()["x"] == pytest.approx(start["x"] + 50, abs=1)
    page.keyboard.press("Shift+ArrowRight")
    assert place()["x"] == pytest.approx(start["x"] - 10, abs=1)
    for action, factor in [
        (lambda: page.click("#in"), 1.25),
        (lambda: page.keyboard.press("-"), 1),
        (lambda: page.click("#out"), 0.8),
        (lambda: page.keyboard.press("+"), 1),
    ]:
        action()
        assert place()["width"] == pytest.approx(start["width"] * factor, abs=1)
    before = page.get_attribute("#scene", "transform")
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -200)
    expect(page.locator("#scene")).not_to_have_attribute("transform", before)
    assert place()["width"] > start["width"] * 1.2
    page.click("#fit")
    assert place() == pytest.approx(start, abs=1)


def test_open_and_go_back(page, visit):
    visit(explored.small())
    for back in "#up", "#path button >> nth=0":
        node(page, "hidden").dblclick()
        expect(node(page, "tanh")).to_be_visible()
        page.click(back)
        expect(node(page, "tanh")).to_have_count(0)
    node(page, "hidden").click()
    page.get_by_role("button", name="Open", exact=True).click()
    expect(page.locator("#path button")).to_have_text(["graph", "hidden"])


def test_the_keyboard_alone(page, visit):
    visit(explored.small())
    for key in "ArrowDown", "Enter", "ArrowUp":
        page.keyboard.press(key)
    expect(page.locator("h2")).to_have_text("tanh")
    page.keyboard.press("Backspace")
    expect(node(page, "hidden")).to_be_focused()
    page.keyboard.type("/wide\n")
    expect(node(page, "wide")).to_be_focused()


def test_numbers_and_gradients(page, visit):
    visit(explored.small())
    node(page, "wide").click()
    expect(page.locator("#grad .ends span")).to_have_text(["-2", "2"])
    expect(page.locator("#grad .histogram div")).to_have_count(24)
    corner = "map => [...map.getContext('2d').getImageData(0, 0, 1, 1).data]"
    assert page.locator("#grad canvas").evaluate(corner) == [33, 120, 220, 255]
    page.fill("#search", "W")
    page.locator("#panel button").first.click()
    expect(page.locator("#data td")).to_have_text(["1", "2", "3", "4"])
    page.fill("#search", "no such name")
    expect(page.locator("#panel")).to_have_text("Nothing has that name.")
    expect(page.locator("#fault")).to_be_disabled()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_the_first_nan_and_its_line(page, visit):
    def f(x):
        with ag.scope("inner"):
            y = np.log(x - 2)
        return np.sum(y) + np.sqrt(-x)

    visit(f, np.ones(2))
    page.click("#fault")
    expect(page.locator("h2")).to_have_text("log")
    expect(page.locator("pre")).to_have_text("y = np.log(x - 2)")
    page.keyboard.type("/x\nn")
    expect(node(page, "log")).to_be_focused()


def test_the_backward_pass(page, visit):
    x = ag.Value(3.0, name="x")
    y = np.square(x) + x
    y.backward()
    visit(y)
    deltas = page.locator(".delta")
    page.click("#step")
    expect(deltas).to_have_text(["δ 1"])
    node(page, "x").click()
    expect(page.locator("#grad")).to_contain_text("not arrived")
    page.keyboard.type("bb")
    expect(page.locator("#grad td")).to_have_text("7")
    expect(page.locator(".arriving")).to_have_count(2)
    expect(page.locator("#step")).to_be_disabled()
    page.click("#undo")
    expect(deltas).to_have_count(2)
    page.click("#stop")
    expect(deltas).to_have_count(3)


def test_names_stay_text(page, visit):
    visit(explored.hostile())
    for name in explored.HOSTILE:
        page.fill("#search", name)
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_have_text(name)
    assert page.evaluate("window.hit") is None


def test_a_thousand_iterations(page, visit):
    visit(explored.recurrent(size=4))
    page.keyboard.type("/iteration 567\n\n")
    expect(node(page, "tanh").first).to_be_visible()
    expect(page.locator("#path")).to_contain_text("iteration 560 to 569")


def test_it_follows_the_notebooks_theme(page):
    output = ag.explore(explored.small())._repr_html_()
    page.set_content(f'<body data-jp-theme-light="true">{output}')
    frame = page.frame_locator("iframe")
    node(frame, "wide").click()
    expect(frame.locator("aside")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.evaluate("document.body.dataset.jpThemeLight = false")
    expect(frame.locator("aside")).to_have_css("background-color", "rgb(28, 33, 40)")
    expect(page.locator("img")).to_be_hidden()
    page.locator("iframe").evaluate("frame => frame.remove()")  # as a sanitizer does
    expect(page.locator("img")).to_be_visible()


def test_without_scripts_the_plain_drawing_shows(browser):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(ag.explore(explored.small()).html)
    assert page.locator("#plain").bounding_box()["height"] > 100
    expect(page.locator("#app")).to_be_hidden()
