"""The tutorial notebook runs, and what its text claims is true."""

import ast
import json

import pytest
from matplotlib import pyplot


@pytest.mark.slow
def test_the_tutorial_notebook(request, monkeypatch, tmp_path):
    """Runs each cell as a kernel would, but in this process, which has compiled much already."""
    notebook = request.config.rootpath / "examples" / "tutorial.ipynb"
    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    names, pages = {"__name__": "__main__"}, []
    for cell in json.loads(notebook.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            code = ast.parse("".join(cell["source"]))
            last = code.body.pop() if isinstance(code.body[-1], ast.Expr) else None
            exec(compile(code, "<cell>", "exec"), names)
            value = last and eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)
            pages += [value._repr_html_()] if hasattr(value, "_repr_html_") else []
    figures = len(pyplot.get_fignums())
    pyplot.close("all")
    assert (len(pages), figures) == (5, 4)
    assert names["early"].policy_value < names["longer"].policy_value
    assert names["longer"].policy_value == pytest.approx(names["best"].start_value, rel=0.01)
    assert names["score"].difference.low > 0
    assert names["run"].policy(0) > 10 and names["run"].policy(8) == 0
