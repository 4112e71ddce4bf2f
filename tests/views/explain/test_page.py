"""The page, in a real browser."""

import html
import re
import shutil

import numpy as np
import pytest
from registered import METHODS

import tdlab

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
SARSAS = [tdlab.Sarsa(n=n, alpha=0.5, epsilon=0.1) for n in (1, 10)]
PLANNERS = "dyna-q", "prioritized-sweeping"
ROOM = tdlab.gridworld("S....\n.....\n....G", step=-1, gamma=0.9, time_limit=25)
# For each update of each moment, the target and the figures beneath its terms, with their signs.
READ_TARGETS = """() => allMoments.flatMap((moment) => {
  go(moment);
  return panels.flatMap((panel) => panel.updates.map((_, index) => {
    panel.choose(index);
    return [...panel.node.querySelector(".line").children]
      .filter((piece) => piece.querySelector(".term"))
      .map((piece) => [piece.firstChild.data ?? "", piece.lastChild.lastChild.textContent]);
  }));
})"""


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("the page's tests need a browser, and there is no chromium on PATH")
    playwright = pytest.importorskip(
        "playwright.sync_api", reason="the page's tests need playwright"
    )
    with playwright.sync_playwright() as running:
        yield running.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(viewport={"width": 1280, "height": 900})


@pytest.fixture
def show(tab, tmp_path):
    """Opens an explanation. The test fails if the page has an error or asks for anything."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: trouble.append(message.text),
        "request": lambda it: it.is_navigation_request() or trouble.append(it.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(explanation):
        explanation.save(tmp_path / "page.html")
        tab.goto((tmp_path / "page.html").as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def figure(text):
    return np.prod([float(part.strip("()")) for part in text.replace("−", "-").split("×")])


def position(page):
    return int(page.input_value("#position"))


def test_one_step_against_ten_step_sarsa(show):
    both = tdlab.explain("dyna-maze", SARSAS, episodes=1)
    page = show(both)
    assert "sarsa n=1 chooses every action" in page.inner_text("#facts")
    one, ten = page.locator(".panel").all()
    assert "The next comes 9 steps later" in ten.inner_text()

    page.click("#next-change")
    assert f"step {both.steps}." in page.inner_text("#story")
    for panel, label in zip((one, ten), both.labels, strict=True):
        cells = set(both.changes.state[both.changes.method == label])
        assert panel.locator(".board .changed-mark:not(.subject)").count() == len(cells)
    assert [it.locator(".diagram .state").count() for it in (one, ten)] == [1, 10]
    assert ten.locator("tbody tr").count() == 10
    assert figure(ten.locator(".result > :last-child").first.inner_text()) == round(0.95**9, 4)

    ten.locator("tbody tr").nth(7).click()
    assert ten.locator(".diagram .state").count() == 3
    page.keyboard.press("]")
    assert ten.locator(".diagram .state").count() == 2


def test_the_keyboard_and_the_mouse_move_through_the_recording(show):
    explanation = tdlab.explain(ROOM, SARSAS, episodes=3)
    page, moments = show(explanation), explanation.recording.moments
    first_end = next(at for at, moment in enumerate(moments) if moment.ending)
    for key, expected in [
        *(("ArrowRight", 2), ("Shift+ArrowRight", 12), ("ArrowLeft", 11)),
        *(("End", len(moments) - 1), ("ArrowRight", len(moments) - 1), ("Home", 0)),
        *(("PageDown", first_end), ("PageDown", first_end + 1), ("PageUp", first_end)),
    ]:
        page.keyboard.press(key)
        assert position(page) == expected, key
    for button, expected in (
        ("earlier", 0),
        ("forward", 1),
        ("later", first_end),
        ("back", first_end - 1),
    ):
        page.click(f"#{button}")
        assert position(page) == expected, button
    page.fill("#position", "3")
    assert page.inner_text("#story").startswith("Episode 1, step 3.")

    page.keyboard.press("Space")
    assert page.inner_text("#play") == "Pause"
    page.select_option("#speed", "200")
    page.locator("#play", has_text="Play").wait_for()
    assert position(page) == len(moments) - 1


def test_cells_show_the_estimates_that_train_has_at_that_step(show):
    method = tdlab.SarsaLambda(alpha=0.3, epsilon=0.2)
    page = show(tdlab.explain(ROOM, method, steps=24))
    page.locator(".board .cell").nth(1).click()
    for key, steps in ("End", 24), ("Shift+ArrowLeft", 14), ("Shift+ArrowLeft", 4):
        page.keyboard.press(key)
        q = tdlab.train(ROOM, method, steps=steps, compiled=False).q
        shown = map(figure, page.locator(".inspector b").all_inner_texts())
        assert list(shown) == pytest.approx(q[1], rel=1e-3)
    page.locator(".board").press("ArrowDown")
    assert page.inner_text(".inspector .name").endswith("(1, 1)")
    assert position(page) == 4


@pytest.mark.parametrize(
    "method",
    [
        *(method.name for method in METHODS),
        tdlab.Sarsa(n=20),
        tdlab.TreeBackup(n=6, target="uniform"),
        tdlab.QSigma(n=3, sigma=1),
    ],
    ids=str,
)
def test_each_equation_adds_up_to_the_recorded_target(show, method):
    explanation = tdlab.explain(ROOM, method, steps=12 if method in PLANNERS else 26)
    lines = show(explanation).evaluate(READ_TARGETS)
    assert lines
    for ((_, G), *terms), target in zip(lines, explanation.updates.target, strict=True):
        parts = [figure(text) * (-1 if "−" in sign else 1) for sign, text in terms]
        assert figure(G) == pytest.approx(target, rel=1e-3)
        assert sum(parts) == pytest.approx(target, abs=0.006 * np.abs(parts).sum())


@pytest.mark.parametrize(
    ("problem", "method", "board"),
    [
        ("walk19", tdlab.TD(n=3), ".bar"),
        ("FrozenLake-v1", "sarsa", ".cell.hole"),
        ("blackjack", "monte-carlo", ".chip"),
        ("gambler", "expected-sarsa", ".chip"),
        ("Taxi-v4", ["dyna-q", "td"], ".chip"),
        ("Acrobot-v1", ["sarsa", "sarsa-lambda"], ".trail"),
    ],
)
def test_every_kind_of_problem_has_a_board(show, problem, method, board):
    explanation = tdlab.explain(problem, method, steps=12)
    page = show(explanation)
    assert len(page.evaluate(READ_TARGETS)) == len(explanation.updates) > 0
    assert page.locator(board).count() > 0
    assert not re.search("undefined|NaN|null|>false", page.inner_html("main"))


def test_an_expected_update_branches_to_each_outcome(show):
    def outcomes(state):
        return {"go": [(0.5, "a", 0, False), (0.3, "b", 1, False), (0.2, None, 5, True)]}

    model = tdlab.Model.from_function(outcomes, ["a"], gamma=0.9)
    page = show(tdlab.explain(model, "prioritized-sweeping", skip=2000, steps=1))
    assert page.locator(".diagram .name").all_text_contents() == ["in state a", "in state b"]
    assert page.locator(".diagram .end").count() == 1
    chances = page.locator(".diagram text:not(.faint)").all_text_contents()
    assert list(map(float, chances)) == pytest.approx([0.5, 0.3, 0.2], abs=0.03)


def test_labels_stay_text_and_costs_are_costs(show):
    state, action = "</script><img src=x onerror=alert(1)><!--", "<b>$data &amp; \u2028"

    def outcomes(_):
        return {action: [(1.0, state, 3.0, False)], "wait": [(1.0, state, 5.0, False)]}

    model = tdlab.Model.from_function(outcomes, [state], costs=True, name="<i>plant</i>", gamma=0.5)
    explanation = tdlab.explain(model, tdlab.QLearning(alpha=1), steps=30)
    page = show(explanation)
    page.keyboard.press("End")
    assert page.title() == "<i>plant</i>: q-learning"
    assert page.locator("img, h1 i, .chip span b").count() == 0
    assert state in page.text_content("#story")
    assert "pays a cost of" in page.inner_text("#story")
    assert page.locator(".chip span").all_text_contents() == [action, "wait"]
    assert list(map(figure, page.locator(".chip b").all_inner_texts())) == [6, 8]
    assert "min" in page.inner_text(".equations")
    assert "max" not in page.inner_text("main")


def test_a_diverged_run_still_shows(show):
    wild = tdlab.explain(tdlab.gridworld("S.G", step=-1e308), tdlab.Sarsa(alpha=2))
    page = show(wild)
    assert "diverged" in page.inner_text("#notes")
    assert "−∞" in page.inner_text(".equations")


def test_nothing_overflows_with_a_large_grid_or_a_small_window(show):
    large = tdlab.gridworld(["S" + "." * 29, *["." * 30] * 28, "." * 29 + "G"], step=-1)
    page = show(tdlab.explain(large, SARSAS, steps=30))
    page.keyboard.press("End")
    assert page.locator(".board .cell").first.bounding_box()["width"] >= 18
    for width in 420, 1280:
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_notebook_gets_the_page_in_a_frame():
    explanation = tdlab.explain("walk5", steps=3)
    (source,) = re.findall('srcdoc="([^"]*)"', explanation._repr_html_())
    assert html.unescape(source) == explanation.html()
