"""The page, in a real browser."""

import json
import math
import os
import re
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import pytest
from registered import METHODS, VARIANTS

import tdlab

pytestmark = pytest.mark.slow
INSPECTION = Path(__file__).with_name("inspection.js").read_text("utf-8")
SARSAS = [tdlab.Sarsa(n=n, alpha=0.5, epsilon=0.1) for n in (1, 10)]
ROOM = tdlab.gridworld("S....\n.....\n....G", step=-1, gamma=0.9, time_limit=25)
ICY = tdlab.gridworld("S..\n..G", step=-0.37, goal=12.3, slip=0.3, gamma=0.93, time_limit=9)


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

    def show(explanation, width=1280):
        explanation.save(tmp_path / "page.html")
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto((tmp_path / "page.html").as_uri())
        tab.add_script_tag(content=INSPECTION)
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def figure(text):
    return float(text.replace("−", "-"))


def position(page):
    return int(page.input_value("#position"))


def adds_up(equation):
    """Whether the right side, worked out exactly, rounds to the left side's last digit."""
    left, right = re.split("[=←]", equation)
    total, sign = Decimal(0), 1
    for word in right.split():
        if word in "+-":
            sign = -1 if word == "-" else 1
        else:
            total += sign * math.prod(Decimal(it.strip("()")) for it in word.split("×"))
    result = Decimal(left)
    return abs(total - result) <= Decimal("0.50001").scaleb(result.as_tuple().exponent)


def check_everything(page, explanation):
    """Each equation adds up as printed, to the recorded target, and no text is hidden."""
    updates = page.evaluate("atEachUpdate((panel) => equationsIn(panel.node))")
    assert len(updates) == len(explanation.updates) > 0
    for equations, row in zip(updates, explanation.updates.itertuples(), strict=True):
        assert [it for it in equations if not adds_up(it)] == []
        if not math.isnan(row.target):
            scale = max(abs(row.target), abs(row.target - row.td_error))
            assert abs(figure(equations[0].split()[0]) - row.target) <= 5.1e-4 * scale
    for width in 390, 1280:
        page.set_viewport_size({"width": width, "height": 900})
        faults = page.evaluate(
            "layOut(0), allPositions.filter((at) => at % 3 === end % 3)"
            ".flatMap((at) => (go(at), scrollTo(0, 0), layoutFaults()))"
        )
        assert faults == [], width
    assert not re.search("undefined|NaN|null|>false", page.inner_html("main"))


def test_the_checks_can_fail(show):
    assert adds_up("-0.53 ← -0.5 + 0.5×(-0.06)") and not adds_up("0.0033 = -7.12 - (-7.123)")
    page = show(tdlab.explain(ROOM, steps=3))
    page.add_style_tag(content=".line { margin-top: -30px }")
    assert page.evaluate("layoutFaults()")


@pytest.mark.parametrize(
    "method",
    [*METHODS, *VARIANTS, tdlab.TreeBackup(n=7, target="uniform"), tdlab.TreeBackup(n=3)],
    ids=repr,
)
def test_every_method_adds_up_and_fits(show, method):
    explanation = tdlab.explain(ICY, method, steps=8 if hasattr(method, "planning") else 18)
    check_everything(show(explanation), explanation)


@pytest.mark.parametrize(
    ("problem", "method", "words"),
    [
        ("walk19", tdlab.TD(n=20), ["the agent gets a reward"]),
        ("FrozenLake-v1", "sarsa", ["(0, 0)", "left", "That is a hole."]),
        ("Blackjack-v1", "monte-carlo", ["stick", "dealer shows", "goes bust"]),
        ("gambler", "expected-sarsa", ["more actions"]),
        ("windy-king", tdlab.TreeBackup(n=2), ["down-left"]),
        ("Taxi-v4", ["sarsa-lambda", tdlab.TreeBackup(n=2)], ["pick up", "bound for"]),
        ("Taxi-v4", tdlab.PrioritizedSweeping(planning=1), ["drop off", "destination"]),
        ("CliffWalking-v1", tdlab.QLearning(epsilon=1), ["It falls off the cliff"]),
        ("2048", tdlab.QLearning(), ["left", "· 2"]),
        ("MountainCar-v0", ["sarsa", "sarsa-lambda"], ["position", "velocity", "push left"]),
    ],
)
def test_every_kind_of_problem_fits_and_is_told_in_words(show, problem, method, words):
    explanation = tdlab.explain(problem, method, steps=24)
    page = show(explanation)
    text = page.evaluate("allPositions.map((at) => (go(at), document.body.innerText)).join()")
    assert [word for word in words if word not in text] == []
    check_everything(page, explanation)


@pytest.mark.parametrize(
    ("method", "average"),
    [
        (tdlab.Sarsa(n=3), True),
        (tdlab.QLambda(trace="true-online"), True),
        (tdlab.QLearning(centring=True), None),
        (tdlab.SarsaLambda(features=tdlab.Fourier(2), alpha=0.3), None),
        (tdlab.QLearning(network=tdlab.Network(hidden=4)), None),
        (tdlab.ExpectedSarsa(features=tdlab.Polynomial(1), alpha=0.3), True),
    ],
    ids=repr,
)
def test_the_average_and_features_add_up_and_fit(show, method, average):
    explanation = tdlab.explain(ICY, method, average=average, steps=18)
    page = show(explanation)
    check_everything(page, explanation)
    assert page.locator(".equations .average").count() == 3 * bool(average or method.centring)


def test_a_bust_reaches_no_state(show):
    page = show(tdlab.explain("Blackjack-v1", steps=20))
    stories = page.evaluate("allPositions.map((at) => (go(at), element('story').innerText))")
    endings = [story for story in stories if "The episode ends" in story]
    assert any("goes bust" in story for story in endings)
    assert not any("reaches" in story or "ends up" in story for story in endings)


def test_td_lambda_shows_lambda_its_traces_and_each_move(show):
    page = show(tdlab.explain("walk5", "td-lambda"))
    page.evaluate("go(positions.findIndex((it) => it.episode === 3 && it.time === 4))")
    assert "λ = 0.8" in page.inner_text(".settings") and "initial = 0" in page.inner_text(
        ".settings"
    )
    # The walk went 3, 4, 5, 4.
    rows = [row.split("\t")[:2] for row in page.locator(".traces tbody tr").all_inner_texts()]
    assert rows == [["V(4)", "1.64"], ["V(5)", "0.8"], ["V(3)", "0.512"]]
    assert "α δ z" in page.inner_text(".equations") and "z = 0.512" in page.text_content(".diagram")


def test_tree_backup_always_shows_the_whole_tree(show):
    explanation = tdlab.explain("windy", tdlab.TreeBackup(n=3), steps=60)
    counts = show(explanation).evaluate(
        "atEachUpdate(({ node }) => ['.leaf', '.leaf:not(.unused)', '.taken', '.taken.unused']"
        ".map((kind) => node.querySelectorAll(kind).length))"
    )
    (record,) = explanation.recording.records
    expected = []
    for update in record.updates:
        weight, weighted, cut = 1.0, 0, 0
        for moment in range(update.origin + 1, update.moment + 1):
            pi, taken = update.policies[moment], record.moments[moment].action
            is_last = moment == update.moment
            weighted += sum(weight * p > 0 for a, p in enumerate(pi) if is_last or a != taken)
            weight *= pi[taken]
            cut += weight == 0 and not is_last
        expected.append([3 + 3 + 4, weighted, 2, cut])
    assert counts == expected
    assert {cut for *_, cut in counts} == {0, 1, 2}


def test_one_step_against_ten_step_sarsa(show):
    both = tdlab.explain("dyna-maze", SARSAS, episodes=1, seed=24)
    page = show(both)
    assert "Here they take the same steps" in page.inner_text("#facts")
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


@pytest.mark.parametrize("width", [390, 1280])
def test_on_the_cliff_each_method_acts_for_itself_and_the_diagram_stays_put(show, width):
    methods = [cls(alpha=0.5, epsilon=0.1) for cls in (tdlab.Sarsa, tdlab.QLearning)]
    both = tdlab.explain("cliff", methods, skip=300, episodes=3)
    page = show(both, width)
    assert "Each method acts for itself" in page.inner_text("#facts")
    assert page.locator(".board").last.locator(".index").count() == 4 + 12
    start = page.locator(".panel").last.locator(".inspector b").first.inner_text()
    assert figure(start) == pytest.approx(-13, abs=0.01)  # the path along the edge
    tops = page.evaluate(
        "allPositions.map((at) => (go(at), panels[0].picture.getBoundingClientRect().top))"
    )
    assert len(set(tops)) == 1
    equations = page.evaluate("atEachUpdate((panel) => equationsIn(panel.node)).flat()")
    assert len(equations) == 3 * len(both.updates) and all(map(adds_up, equations))


def test_the_keyboard_and_the_mouse_move_through_the_recording(show):
    explanation = tdlab.explain(ROOM, SARSAS, episodes=3, experience="shared")
    page, moments = show(explanation), explanation.recording.records[0].moments
    assert "sarsa n=1 chooses every action" in page.inner_text("#facts")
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

    page.focus("#speed")
    page.keyboard.press("ArrowRight")
    assert (position(page), page.input_value("#speed")) == (4, "4")
    page.focus("#speed")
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
    page.locator(".board .cell").nth(2).click()
    assert page.locator(".cursor").count() == 1
    page.keyboard.press("Escape")
    assert page.locator(".cursor").count() == 0


def test_an_expected_update_branches_to_each_outcome(show):
    def outcomes(state):
        return {"go": [(0.5, "a", 0, False), (0.3, "b", 1, False), (0.2, None, 5, True)]}

    model = tdlab.Model.from_function(outcomes, ["a"], gamma=0.9)
    page = show(tdlab.explain(model, "prioritized-sweeping", skip=2000, steps=1))
    assert page.locator(".diagram .name").all_text_contents() == ["a", "b", "end"]
    assert page.locator(".diagram rect.end").count() == 1
    chances = page.locator(".diagram .chance").all_text_contents()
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


def test_a_large_grid_fits(show):
    large = tdlab.gridworld(["S" + "." * 29, *["." * 30] * 28, "." * 29 + "G"], step=-1)
    for width in 390, 1280:
        assert show(tdlab.explain(large, steps=3), width).evaluate("layoutFaults()") == []


FIREFOX_SETTINGS = {
    "browser.dom.window.dump.enabled": True,  # lets the page write to standard output
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
STEP_AND_REPORT = """
const stories = [1, 2, 3].map(() => {
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
  return element("story").textContent;
});
const report = { stories, equations: equationsIn(document), faults: layoutFaults() };
dump(`REPORT ${encodeURIComponent(JSON.stringify(report))}\\n`);
"""


def test_it_loads_and_steps_in_firefox(tmp_path):
    if (firefox := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("there is no firefox on PATH")
    page = tdlab.explain("Taxi-v4", [tdlab.TreeBackup(n=2), "sarsa-lambda"], steps=6).html()
    script = f"<script>{INSPECTION}{STEP_AND_REPORT}</script></body>"
    (tmp_path / "page.html").write_text(page.replace("</body>", script), "utf-8")
    (profile := tmp_path / "profile").mkdir()
    settings = (f'user_pref("{k}", {json.dumps(v)});' for k, v in FIREFOX_SETTINGS.items())
    (profile / "user.js").write_text("\n".join(settings))
    command = [firefox, "--headless", "--offline", "--no-remote", "--profile", profile]
    command += ["--screenshot", tmp_path / "page.png", (tmp_path / "page.html").as_uri()]
    home = os.environ | {"HOME": str(tmp_path)}
    printed = subprocess.run(command, capture_output=True, text=True, timeout=120, env=home).stdout
    report = json.loads(unquote(re.search("REPORT (.*)", printed)[1]))
    assert report["stories"] == [f"Episode 1, step {step}. " for step in (2, 3, 4)]
    assert len(report["equations"]) > 6 and all(map(adds_up, report["equations"]))
    assert report["faults"] == []
