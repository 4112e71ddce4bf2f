"""Each figure's numbers, against exact values or separate simulations of the book's protocols."""

import ast
from functools import cache

import numpy as np
import pytest
from figures import assert_agree, numbers
from pytest import approx

import tdlab
from tdlab import book


def test_figure_4_1():
    values = numbers("4.1").groupby("stage")["value"].agg(list)
    assert values["k = 2"][:4] == [0, -1.75, -2, -2]
    assert values["k = 3"][:4] == [0, -2.4375, -2.9375, -3]
    assert values["k = 10"][:4] == approx([0, -6.137970, -8.352356, -8.967316], abs=1e-6)
    assert values["k = ∞"][:8] == approx([0, -14, -20, -22, -14, -18, -20, -20], abs=1e-6)
    assert values["optimal"][:8] == approx([0, -1, -2, -3, -1, -2, -3, -2], abs=1e-6)


def test_figure_4_2():
    table = numbers("4.2").set_index(["first", "second"])
    values = table["value"][[(0, 0), (15, 5), (0, 20), (20, 20)]]
    assert list(values) == approx([421.414063, 565.774885, 567.768509, 636.989607], abs=2e-6)
    assert " ".join(map(str, table["action"][20])) == "5 5 5 5 4 4 3 3 3 3 2 2 2 2 2 1 1 1 0 0 0"
    assert not table["policy_0"].any()
    assert table["policy_4"].equals(table["action"]) and not table["policy_3"].equals(
        table["action"]
    )


def test_figure_4_3():
    table = numbers("4.3").set_index("capital")
    exact = [0.002065624777, 0.04346349745, 0.16, 0.4, 0.4030984372, 0.9643329672]
    assert list(table["value"][[1, 10, 25, 50, 51, 99]]) == approx(exact, abs=1e-10)
    stakes = table["optimal_stakes"]
    assert list(stakes[[25, 26, 50, 51, 64]]) == ["25", "1 24 26", "50", "1 49", "11 14 36"]
    assert stakes.str.contains(" ").sum() == 72
    assert list(table["sweep_1"][[49, 50, 75]]) == approx([0, 0.4, 0.64])


@pytest.mark.slow
def test_figure_5_2():
    table = numbers("5.2").query("usable_ace != 'natural'")
    lowest = table.query("action == 'stick'").groupby(["usable_ace", "dealer"])["player"].min()
    assert list(lowest[0]) == [17, 13, 13, 12, 12, 12, 17, 17, 17, 17]
    assert list(lowest[1]) == [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]
    assert (table["action"] != table["learned_action"]).sum() <= 5  # a few gaps are under 0.02
    assert (table["value"] - table["learned_value"]).abs().max() < 0.04


@pytest.mark.slow
def test_example_5_4():
    runs, exact = 400, -0.2772041918
    table = numbers("example-5.4", runs)
    assert table["exact_value"].iloc[0] == approx(exact, abs=1e-6)

    game = tdlab.load("blackjack")

    @cache
    def mean_square(state):
        """Of the weighted return. Each of the target's actions doubles the weight."""
        pair = game.pairs.of(state).start + (game.states[state][0] < 20)
        return 2 * sum(
            game.probability[at]
            * (game.reward[at] ** 2 if game.terminated[at] else mean_square(game.next_state[at]))
            for at in range(*game.first_outcome[pair : pair + 2])
        )

    variance = mean_square(game.states.index((13, 2, 1))) - exact**2
    error = table.set_index(["sampling", "episode"])["mean_squared_error"]
    assert error["ordinary", 10_000] == approx(variance / 10_000, rel=4 * np.sqrt(2 / runs))
    assert error["weighted", 1] < 0.3 and error["ordinary", 1] > 3
    assert error["weighted", 10_000] < 0.002


@pytest.mark.slow
def test_example_6_2():
    error = (
        numbers("example-6.2", 2000).set_index(["method", "alpha", "episode"])["mean"].sort_index()
    )
    for setting, (reference, standard_error) in {
        ("td", 0.05): (".1746 .1098 .0533 .0357", 0.0002),
        ("td", 0.1): (".1284 .0567 .0503 .0559", 0.0003),
        ("td", 0.15): (".0949 .0577 .0685 .0707", 0.0004),
        ("monte-carlo", 0.01): (".2124 .1825 .1444 .0969", 0.0003),
        ("monte-carlo", 0.02): (".1969 .1536 .1110 .0815", 0.0006),
        ("monte-carlo", 0.03): (".1867 .1390 .1050 .0933", 0.0007),
        ("monte-carlo", 0.04): (".1803 .1338 .1108 .1070", 0.0008),
    }.items():
        assert_agree(error[setting][[10, 25, 50, 100]], 2000, reference, 5000, standard_error)


@pytest.mark.slow
def test_figure_6_2():
    error = numbers("6.2", 80).set_index(["method", "episode"])["mean"]
    for method, reference in {
        "batch TD": ".4013(12) .1208(12) .0750(12) .0522(12) .0374(4)",
        "batch Monte Carlo": ".4013(12) .1764(12) .1123(12) .0790(12) .0563(4)",
    }.items():
        assert_agree(error[method][[1, 10, 25, 50, 100]], 80, reference, 5000)


@pytest.mark.slow
def test_example_6_5():
    runs = 400
    last = numbers("example-6.5", runs).query("step == 8000").set_index("quantity")["mean"]
    assert_agree(last, runs, "160.02(15) .180(6) .520(8)", 4000)


def test_example_6_6():
    earned = numbers("example-6.6", 1000).set_index(["method", "episode"])["mean"]
    for method, reference in {
        "sarsa": "-36.27(10) -26.75(21)",
        "q-learning": "-55.88(10) -50.10(24)",
    }.items():
        assert_agree(
            [earned[method].mean(), earned[method].loc[401:].mean()], 1000, reference, 1000
        )


@pytest.mark.slow
def test_figure_6_3():
    earned = numbers("6.3", 199).set_index(["episodes", "method", "alpha"])["mean"].sort_index()
    for method, reference in {
        "sarsa": "-139.43 -99.46 -83.41 -75.48 -71.57 -69.92 -68.92 -69.07 -68.78 -72.18",
        "expected-sarsa": "-134.14 -91.52 -72.81 -62.55 -56.49 -52.10 -49.22 -46.98 -45.62 -44.22",
        "q-learning": "-150.25 -108.90 -93.02 -85.57 -80.87 -77.44 -75.20 -73.80 -73.68 -74.40",
    }.items():
        assert_agree(earned[100, method], 199, reference, 1500, error=0.25)
    for method, reference in {
        "sarsa": "-22.00(4) -26.83(13) -83.7(6)",
        "expected-sarsa": "-20.87(2) -20.75(2) -20.74(3)",
        "q-learning": "-50.82(7) -50.82(7) -50.82(7)",
    }.items():
        assert_agree(earned[100_000, method][[0.1, 0.5, 0.9]], 1, reference, 5)


@pytest.mark.slow
def test_figure_6_5():
    left = numbers("6.5", 10_000).set_index(["method", "episode"])["mean"]
    for method, reference in {
        "q-learning": "50.4 86.7 93.7 83.0 46.5 15.3 11.9",
        "double-q-learning": "49.9 45.0 23.8 14.0 9.2 7.3 6.8",
    }.items():
        assert_agree(left[method][[1, 10, 25, 50, 100, 200, 300]], 10_000, reference, 20_000, 0.36)


@pytest.mark.slow
def test_figure_7_2():
    error = numbers("7.2", 200).set_index(["n", "alpha"])["mean"]
    for n, reference in {
        1: ".5061(0) .4711(0) .4123(1) .3675(3) .3452(4) .3884(4)",
        2: ".4697(0) .4062(1) .3111(5) .2769(9) .3170(10) .4381(6)",
        4: ".4125(1) .3226(5) .2638(11) .3075(12) .3868(10) .5123(9)",
        8: ".3470(4) .2786(10) .3164(13) .3940(12) .4770(10) .5833(10)",
        32: ".3639(12) .4238(14) .5364(14) .6078(14) .6611(14) .7125(14)",
        512: ".5679(21) .6457(21) .7222(20) .7629(19) .7919(18) .8174(18)",
    }.items():
        assert_agree(error[n][[0.1, 0.2, 0.4, 0.6, 0.8, 1]], 200, reference, 2000)
    assert error.idxmin() == (4, approx(0.38, abs=0.03))
    assert_agree([error.min()], 200, ".2632(11)", 2000)


@pytest.mark.slow
def test_figure_7_4():
    table = numbers("7.4", 60)
    assert table["changed"].equals(table["distinct_last_pairs"])
    assert set(table.query("n == 1")["changed"]) == {1}
    assert_agree([table.query("n == 10")["changed"].mean()], 60, "9.27(1)", 10_000)


@pytest.mark.slow
def test_figure_8_2():
    steps = numbers("8.2", 500).set_index(["planning", "episode"])["mean"]
    for planning, reference in {
        0: "674(19) 497(14) 277(7) 131(3) 49.4(14) 18.6(2) 17.94(5)",
        5: "150(2) 62.2(12) 23.9(4) 17.1(1) 16.8(1) 16.7(1) 16.82(4)",
        50: "39.3(3) 17.5(1) 17.1(1) 17.1(1) 17.0(1) 16.8(1) 16.70(5)",
    }.items():
        curve = steps[planning]
        assert_agree([*curve[[2, 3, 5, 10, 20, 30]], curve.loc[41:].mean()], 500, reference, 1000)
        assert curve[1] == approx(868.7254, abs=4 * 750 / np.sqrt(500))


@pytest.mark.slow
def test_figure_10_2():
    steps = numbers("10.2", 16).set_index(["alpha", "episode"])["mean"]
    for alpha, reference in {
        0.1: "3580(200) 569.6(12) 206.1(14) 136.8(5)",
        0.2: "2370(110) 407.2(8) 172.2(12) 127.1(9)",
        0.5: "1740(90) 285.1(7) 141.3(14) 116.8(4)",
    }.items():
        spans = (1, 1), (1, 50), (91, 100), (401, 500)
        assert_agree([steps[alpha].loc[a:b].mean() for a, b in spans], 16, reference, 50)


@pytest.mark.slow
def test_figure_10_4():
    steps = numbers("10.4", 20).set_index(["n", "alpha"])["mean"]
    for n, reference in {
        1: "370(1) 284(1) 252(1) 237(1) 230(1) 231(1)",
        2: "315(1) 251(1) 234(1) 227(1) 231(1) 236(1)",
        4: "266(1) 230(1) 224(1) 226(1) 232(2) 276(4)",
        8: "243(2) 225(3) 236(3)",
        16: "245(4) 246(4)",
    }.items():
        assert_agree(steps[n].iloc[: len(reference.split())], 20, reference, 60)


ACCUMULATING = {
    0: ".5062(0) .4712(1) .4125(2) .3678(4) .3457(6) .3889(6)",
    0.4: ".4812(0) .4251(2) .3343(6) .2801(11) .2808(14) .3197(14)",
    0.8: ".3959(3) .3001(10) .2752(18) .3529(17) .4598(17)",
    0.95: ".3372(15) .3833(19) .7212(117)",
    0.99: ".5526(26)",
    1: "",
}
TRUE_ONLINE = {
    0.4: ".4817(0) .4267(2) .3391(5) .2840(11) .2769(14) .3074(14)",
    0.8: ".4021(3) .3137(8) .2560(17) .2788(19) .3210(18) .3672(17)",
    0.95: ".3372(13) .3179(19) .3650(21) .4131(20) .4544(19) .4922(18)",
    1: ".5678(29) .6447(29) .7209(28) .7617(27) .7910(26) .8167(25)",
}


@pytest.mark.parametrize(("name", "references"), [("12.6", ACCUMULATING), ("12.8", TRUE_ONLINE)])
@pytest.mark.slow
def test_traces_on_the_walk(name, references):
    error = numbers(name, 500).set_index(["lam", "alpha"])["mean"]
    for lam, reference in references.items():
        ours, stable = error[lam][[0.1, 0.2, 0.4, 0.6, 0.8, 1]].to_numpy(), len(reference.split())
        assert_agree(ours[:stable], 500, reference, 1000)
        assert not (ours[stable:] < 1).any()  # the rest blow up


def test_scripts_use_only_public_names():
    for script in book.scripts():
        for node in ast.walk(ast.parse(script.path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert not node.module.startswith("tdlab")
            if isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_")
                assert getattr(node.value, "id", "") != "tdlab" or node.attr in tdlab.__all__


@pytest.mark.parametrize(
    ("given", "name"),
    [
        *((it, "figure-7.2") for it in ("7.2", "7-2", "fig7.2", "Fig. 7.2", "figure_7_2")),
        *((it, "example-6.6") for it in ("6.6", "ex6.6", "Example 6.6", "example-6.6")),
        ("6.5", "figure-6.5"),
        ("ex-6.5", "example-6.5"),
    ],
)
def test_names_have_several_spellings(given, name):
    assert book.find(given).name == name


@pytest.mark.parametrize("given", ["7.3", "example-7.2", "../7.2", ""])
def test_an_unknown_name_lists_the_known(given):
    with pytest.raises(tdlab.Error, match=r"figure-4\.1, .*figure-12\.8"):
        book.find(given)
