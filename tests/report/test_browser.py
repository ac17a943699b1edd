"""The page in headless Chromium. Any console message or request fails the test."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from rosenblatt.report.study import study_learning

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")

CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=shutil.which("chromium"),
            chromium_sandbox=os.geteuid() != 0,
            args=["--disable-background-networking"],
        )


@pytest.fixture
def visit(browser, cli):
    page, faults, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def report(X, y, *options, names=None, code=0):
        with Path("d.csv").open("w", newline="") as stream:
            header = [*(names or (f"x{at}" for at in range(X.shape[1]))), "label"]
            csv.writer(stream).writerows([header, *([*a, b] for a, b in zip(X, y, strict=True))])
        assert cli("report", "d.csv", "-o", "r.html", *options).code == code
        page.goto(Path("r.html").resolve().as_uri())
        return page

    yield report
    assert (faults, requests) == ([], [page.url])
    page.close()


def shapes(page, selector):
    """The corners of each matching shape, in pixels."""
    points = "nodes => nodes.map(node => [...node.points].map(({x, y}) => [x, y]))"
    return [np.array(shape) for shape in page.eval_on_selector_all(selector, points)]


def rows_drawn(page):
    tips = page.locator("#data-space .row title").all_text_contents()
    centres = [(shape.min(0) + shape.max(0)) / 2 for shape in shapes(page, "#data-space .row")]
    return np.array(centres)[np.argsort([int(tip.split()[1].strip(":")) for tip in tips])]


def fitted(sources, pixels):
    """The affine map from one to the other, which must fit to within a pixel or two."""
    sources = np.column_stack([sources, np.ones(len(sources))])
    matrix = np.linalg.lstsq(sources, pixels)[0]
    assert sources @ matrix == pytest.approx(pixels, abs=2)
    return matrix


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_stepping_moves_both_panels_to_the_right_weights(visit, columns):
    X = np.random.default_rng(4).normal(size=(14, columns)).round(2)
    y = (X.sum(axis=1) > 0.4).astype(int)
    study, page = study_learning(X, y), visit(X, y)
    path = study.trace.path if columns < 3 else study.turned(study.trace.path)
    assert 5 <= study.trace.mistakes < 60
    page.locator("#slider").fill("0")
    for step in range(1, 6):
        page.click("#step")
        assert page.inner_text("#position") == f"Mistake {step} of {study.trace.mistakes}"
        assert f"line {study.trace.rows[step - 1] + 2} " in page.inner_text("#story")

        sums = study.space.sums(study.trace.path[step])
        assert page.locator("#data-space .row.hollow").count() == ((sums > 0) != y).sum()
        rows, lines = rows_drawn(page), shapes(page, "#data-space .boundary")
        if lines and "drawn wider" not in page.inner_text("#data-caption"):
            # The sum is affine in a row's pixels, and the boundary is where it is zero.
            level = fitted(rows, sums * 100 / abs(sums).max())
            assert np.vstack(lines) @ level[:2] + level[2] == pytest.approx(0, abs=2)

        (trail,) = shapes(page, "#weight-space .path")
        (marker,) = shapes(page, "#weight-space .weights")
        assert (len(trail), marker.mean(0)) == (step + 1, pytest.approx(trail[-1], abs=0.1))
    scales = np.linalg.svd(fitted(path[:6], trail)[:-1], compute_uv=False)
    assert scales[0] == pytest.approx(scales[1], rel=0.01), "weight space is not stretched"


def test_play_runs_to_the_end_and_the_cone_turns(visit):
    page = visit(CORNERS, [0, 0, 0, 1])
    page.clock.install()
    page.click("#play")
    assert page.inner_text("#position") == "Start"
    page.clock.run_for(60_000)
    assert "(2, 1, -2)" in page.inner_text("#story")
    assert page.inner_text("#play") == "Play"

    before = shapes(page, "#weight-space .feasible.wall")
    page.locator("#weight-space").hover()
    page.mouse.down()
    page.mouse.move(700, 300)
    after = shapes(page, "#weight-space .feasible.wall")
    assert len(before) == len(after) == 3
    assert abs(before[0] - after[0]).max() > 10


def test_names_stay_text_and_fit_a_phone(visit):
    names = ["</script><script>document.title='x'</script>", "<!-- $x$ ${style} &amp;"]
    first, second = "<img src=x onerror=alert(1)>", "w" * 70
    page = visit(CORNERS, [first, second, second, first], names=names)
    page.set_viewport_size({"width": 340, "height": 700})
    page.click("#back")
    assert page.locator("img, script").count() == 2
    assert page.locator("#verdict th").all_inner_texts()[-2:] == names
    assert first in page.inner_text("#data-key")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.parametrize("case", ["undecided", "classes", "sampled", "solved", "identical"])
def test_every_step_of_an_awkward_case_draws(visit, case):
    random = np.random.default_rng(0)
    X = random.normal(size=(2000 if case == "sampled" else 60, 4)).round(2)
    y = (X[:, 0] > 0) + (X[:, 1] > 0) * 2 * (case == "classes")
    options = {"undecided": ["--time-limit", "1e-9"], "solved": ["--start", "1,0,0,0,0"]}
    X = X * 0 if case == "identical" else X
    page = visit(X, y, "--passes", 2, *options.get(case, []), code=3 * (case == "undecided"))
    last = int(page.get_attribute("#slider", "max"))
    for step in {0, min(1, last), last // 2, last}:
        page.locator("#slider").fill(str(step))
        assert "NaN" not in page.inner_html("#player")
        assert page.locator("#data-space .row").count() > 10
