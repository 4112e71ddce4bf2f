"""Pictures of learning, and the report that gathers them."""

import re
from base64 import b64decode
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from rendering import legend, rendered

import tdlab
from tdlab.views.plots.scales import curve_limits

pytestmark = pytest.mark.filterwarnings("error")
LEARNER = tdlab.QLearning(alpha=0.5, epsilon=0.1)


def walk_study(methods=None, seeds=6, problem="walk19", **grid):
    return tdlab.compare(problem, methods or tdlab.TD(), episodes=10, seeds=seeds, **grid)


def test_curves_and_bands_are_the_study_s():
    study = walk_study(n=[1], alpha=[0.1, 0.5])
    ax = rendered(tdlab.plot, study)
    assert legend(ax) == ["alpha=0.1", "alpha=0.5"] and "td n=1" in ax.get_title("left")
    curves = study.curves.groupby("alpha")
    for line, band, (_, curve) in zip(ax.lines, ax.collections, curves, strict=True):
        assert line.get_xydata() == approx(curve[["episode", "mean"]].to_numpy())
        assert set(band.get_paths()[0].vertices[:, 1]) == {*curve["low"], *curve["high"]}


def test_jagged_curves_are_pooled_and_a_cut_scale_says_so():
    study = tdlab.compare("cliff", tdlab.QLearning(alpha=0.5, epsilon=0.1), episodes=500, seeds=6)
    ax = rendered(tdlab.plot_curves, study)
    assert ax.lines[0].get_ydata()[1] == approx(study.curves["mean"][5:10].mean())
    assert "means of 5" in ax.get_xlabel() and "off the scale" in ax.get_ylabel()


@pytest.mark.parametrize(("budget", "unit"), [("episodes", "episode"), ("steps", "step")])
def test_a_run_s_curve_follows_its_budget_and_shows_the_optimum(budget, unit):
    run = tdlab.train("cliff", LEARNER, **{budget: 60 if budget == "episodes" else 5000})
    ax = rendered(tdlab.plot_curves, run)
    assert ax.lines[0].get_xydata().tolist() == run.episodes[[unit, "return"]].to_numpy().tolist()
    assert (
        ax.get_xlabel() == unit and "optimal return: -13" in legend(ax) and ax.get_ylim()[1] > -13
    )


def test_a_run_for_the_average_shows_its_reward_per_step_and_the_optimal_gain():
    run = tdlab.train("walk5", tdlab.TD(), average=True, steps=5000, compiled=False)
    ax = rendered(tdlab.plot_curves, run)
    steps, means = ax.lines[0].get_data()
    assert ax.get_ylabel() == "reward per step"
    assert np.diff(steps, prepend=0) @ means == approx(run.episodes["return"].sum())
    short = tdlab.train(tdlab.gridworld("S.G"), LEARNER, average=True, steps=200, compiled=False)
    assert "optimal reward: 0.5" in legend(rendered(tdlab.plot_curves, short))


def test_a_run_with_no_episode_says_so():
    brief = tdlab.train("cliff", LEARNER, steps=5)
    assert rendered(tdlab.plot_curves, brief).texts[0].get_text() == "No episode ended."


def test_curves_on_one_axes_follow_matplotlib_s_habits():
    long, short = (tdlab.train("cliff", LEARNER, episodes=it, seed=it) for it in (400, 3))
    ax = Figure().add_subplot()
    first = tdlab.plot_curves(long, ax, label="long").get_ylim()
    tdlab.plot_curves(short, ax, label="short", linestyle=":").figure.draw_without_rendering()
    one, two = (it for it in ax.lines if it.get_label() in ("long", "short"))
    assert one.get_color() != two.get_color() and two.get_linestyle() == ":"
    assert ax.get_xlim()[1] >= 400 and ax.get_ylim()[0] < first[0] and ax.get_ylim()[1] >= first[1]
    assert legend(ax).count("optimal return: -13") == 1 and {"long", "short"} < set(legend(ax))
    assert ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1
    assert ax.get_title("left") == "cliff"

    ax.set_ylim(-50, 0)
    by_steps = tdlab.train("cliff", LEARNER, steps=2000)
    assert tdlab.plot_curves(by_steps, ax).get_ylim() == (-50, 0) and ax.get_xlim()[1] < 500
    with pytest.raises(tdlab.Error, match="run by episode"):
        tdlab.plot_curves(by_steps, ax, against="step")
    with pytest.raises(tdlab.Error, match="colour is neither"):
        tdlab.plot_curves(by_steps, ax, colour="red")


def test_blackjack_s_band_leaves_room_for_its_curve():
    bottom, top = rendered(
        tdlab.plot_curves, tdlab.train("blackjack", LEARNER, steps=200_000)
    ).get_ylim()
    assert -0.4 < bottom < top < 0.1


def test_a_climb_from_nothing_to_a_ceiling_is_not_cut_off():
    climb = np.minimum(np.arange(20.0, 5000, 50), 500)[None]
    limits = curve_limits(climb, climb, climb, maximised=True)
    assert limits.low < 20 and not limits.is_cut


def test_curves_a_few_times_apart_and_a_flat_curve_s_band_stay_in_view():
    flat = np.array([[0.55], [1.1], [3.0]]).repeat(50, axis=1)
    assert curve_limits(flat, flat, flat, maximised=False).contains(flat).all()
    one = flat[:1] + np.linspace(0, 0.01, 50)
    assert curve_limits(one, one - 0.2, one + 0.2, maximised=False).contains(one + 0.2).all()


def test_a_blown_up_curve_does_not_flatten_the_rest():
    study = tdlab.compare(
        "walk19", "td-lambda", lam=[0.9, 1], alpha=[0.1, 0.5], episodes=60, seeds=6
    )
    assert study.curves["mean"].max() > 30
    assert rendered(tdlab.plot_curves, study).get_ylim()[1] < 3


def test_every_setting_that_differs_is_named_in_full():
    study = tdlab.compare("cliff", ["sarsa", "q-learning"], alpha=0.5, episodes=5, seeds=2)
    ticks = [it.get_text() for it in rendered(tdlab.plot_scores, study).get_yticklabels()]
    for names in legend(rendered(tdlab.plot_curves, study)), ticks:
        assert "epsilon=0.3" in " ".join(names) and "exponential:0.3:0.001" in " ".join(names)


def test_scores_that_cannot_be_compared_get_axes_and_tables_of_their_own(tmp_path):
    study = walk_study(problem=["walk5", "walk19"], alpha=[0.1, 0.5])
    axes = rendered(tdlab.plot, study).figure.axes
    assert [it.get_title("left").partition(":")[0] for it in axes] == ["walk5", "walk19"]
    with pytest.raises(tdlab.Error, match=r"study\.groups"):
        tdlab.plot_scores(study, Figure().add_subplot())
    assert [row[0] for row in report(study, tmp_path)[1]] == ["1", "2", "1", "2"]


def test_sensitivity_has_a_line_for_each_choice_of_the_other_parameters():
    study = walk_study(n=[2, 4, 8, 64], alpha=[0.8, 0.1, 0.2, 0.4, 0.6])
    ax, scores = rendered(tdlab.plot, study), study.summary.set_index(["n", "alpha"])["mean"]
    assert legend(ax) == ["n=2", "n=4", "n=8", "n=64"]
    line, best = ax.lines[2:4]
    assert line.get_xydata() == approx(scores[4].sort_index().reset_index().to_numpy())
    assert best.get_xydata().tolist() == [[scores[4].idxmin(), scores[4].min()]]
    assert rendered(tdlab.plot_sensitivity, study, parameter="n").get_xscale() == "log"
    with pytest.raises(tdlab.Error, match="Choose from alpha, n"):
        tdlab.plot_sensitivity(study, parameter="lam")


def test_blown_up_settings_do_not_flatten_the_rest():
    methods = [tdlab.TDLambda(alpha=0.5), tdlab.TD(alpha=0.5)]
    study = walk_study(methods, lam=[0, 0.4, 0.8, 0.9, 0.95, 1])
    assert study.summary["diverged"].any()
    ax = rendered(tdlab.plot, study)
    assert legend(ax) == ["td-lambda trace=accumulating", "td", "diverged"] and ax.get_ylim()[1] < 2
    assert "diverged" in [it.get_text() for it in rendered(tdlab.plot_scores, study).texts]


def test_among_many_settings_every_method_is_drawn():
    study = walk_study([tdlab.TD(), tdlab.TDLambda(lam=0.1)], n=[4], alpha=np.arange(1, 251) / 500)
    assert set(study.summary["method"][study.ranking[:7]]) == {"td"}
    ax = rendered(tdlab.plot_curves, study)
    assert ax.get_legend().get_title().get_text() == "7 leaders of 500"
    assert legend(ax)[-1].startswith("td-lambda")
    assert len(rendered(tdlab.plot_scores, study).get_yticks()) == 20


def report(study, folder, **options):
    tdlab.write_report(study, folder / "report.html", **options)
    page = (folder / "report.html").read_text("utf-8")
    rows = [re.findall("<td>(.*?)</td>", row) for row in re.findall("<tr><td>[0-9]*<.*", page)]
    return page, rows, [b64decode(it).decode() for it in re.findall('base64,(.*?)"', page)]


def test_the_report_is_whole_and_keeps_labels_as_text(tmp_path):
    name, command = "<script>$a^$ $title 山</script>", "tdlab compare '<i>' && $(x)"
    study = walk_study(problem=replace(tdlab.load("walk19"), name=name), alpha=[0.1, 0.5])
    page, rows, pictures = report(study, tmp_path, command=command)
    assert "<script" not in page and "<i>" not in page and not re.search("https?:", page)
    assert (
        name in unescape(page) and command in unescape(page) and str(study.winner) in unescape(page)
    )
    assert len(pictures) == 3 and all(
        name in unescape(it) and "<script" not in it for it in pictures
    )
    assert [row[1] for row in rows] == ["td alpha=0.5", "td alpha=0.1"]
    assert float(rows[1][2]) == approx(study.scores[0].mean(), rel=1e-4)
    assert float(rows[1][4]) == approx(study.difference(0, 1).mean, rel=1e-2)


@pytest.mark.slow
def test_the_report_fits_a_phone(tmp_path, tab):
    report(tdlab.compare("cliff", ["sarsa", "q-learning"], episodes=5, seeds=6), tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())
    for width in 390, 1280:
        tab.set_viewport_size({"width": width, "height": 900})
        for box in tab.locator("html, .scroll").all():
            assert box.evaluate("(it) => it.scrollWidth <= it.clientWidth")


def test_reports_of_one_seed_and_of_nothing_but_divergence(tmp_path):
    page, rows, pictures = report(walk_study(tdlab.TD(alpha=0.1), seeds=1), tmp_path)
    assert rows[0][3] == "-" and "one seed" in pictures[0] and "reproduce" not in page
    _, rows, pictures = report(walk_study(tdlab.TDLambda(lam=1), alpha=[1.5, 2]), tmp_path)
    assert [row[2] for row in rows] == ["diverged"] * 2 and all("diverged" in it for it in pictures)
