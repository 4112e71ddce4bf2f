"""What a notebook shows: results as HTML, and a progress bar."""

import html
import re
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure

import tdlab
from tdlab.base import progress_bar

LEARNER = tdlab.QLearning(alpha=0.5, epsilon=0.1)


def shown(result):
    markup = result._repr_html_().partition("</style>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_each_result_shows_its_scores_and_plots_itself(request):
    run = tdlab.train("cliff", LEARNER, episodes=500)
    study = tdlab.compare("walk19", tdlab.TD(), alpha=[0.1, 0.5], episodes=10, seeds=6)
    fitted = tdlab.fit(request.config.rootpath / "examples" / "maintenance_log.csv", gamma=0.95)
    for result, phrases in [
        (run, ["-13", "alpha=0.5", "initial=0", "500 episodes"]),
        (tdlab.solve("Taxi-v4"), ["value from the start 6.327464", "pick up", "392 more states"]),
        (study, [str(study.winner), "1 td alpha=0.5", "lower is better"]),
        (fitted, [fitted.verdict, str(fitted.estimate), "as before"]),
    ]:
        assert [it for it in phrases if it not in shown(result)] == []
        assert result.plot(Figure()).has_data()


def test_labels_stay_text():
    name = "<img src=x onerror=alert(1)>"
    model = replace(
        tdlab.Model.from_function(lambda _: {name: [(1, name, 1, True)]}, [name]), name=name
    )
    markup = tdlab.solve(model)._repr_html_()
    assert "<img" not in markup and markup.count(html.escape(name)) == 3


@pytest.fixture
def notebook(monkeypatch):
    """Stands in for a Jupyter kernel, and lists the HTML that it is asked to show."""
    outputs, opened = [], threading.Event()

    def update(content, raw):
        outputs.append(content["text/html"])

    def display(content, raw, display_id):
        update(content, raw)
        opened.set()
        return SimpleNamespace(update=update)

    shell = SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    return SimpleNamespace(outputs=outputs, opened=opened, shell=shell)


def test_long_work_shows_one_bar_and_removes_it_even_if_it_fails(notebook):
    @progress_bar.with_progress_bar("Inner")
    def inner(progress=None):
        assert progress is None

    @progress_bar.with_progress_bar("Working")
    def work(progress=None):
        notebook.opened.wait(10)
        inner()
        while len(notebook.outputs) < 2:
            progress(0.25)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        work()
    assert notebook.outputs == [
        "Working <progress></progress>",
        'Working <progress value="0.250"></progress> 25%',
        "",
    ]


def test_train_has_a_bar_only_in_a_notebook_and_if_the_caller_shows_no_progress(notebook):
    def train(**options):
        tdlab.train("cliff", LEARNER, steps=2000, compiled=False, **options)

    train(progress=lambda done: None)
    del notebook.shell.kernel
    train()
    assert notebook.outputs == []
    notebook.shell.kernel = object()
    train()
    assert notebook.outputs[0].startswith("Training") and notebook.outputs[-1] == ""
