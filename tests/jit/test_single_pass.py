import numpy as np

from tdlab.jit import single_pass


def test_small_inputs_are_interpreted_until_compiling_would_pay(monkeypatch):
    monkeypatch.setattr(single_pass, "kernel", lambda function: lambda array: "compiled")
    first, second = (single_pass.single_pass_kernel(lambda array: "Python") for _ in range(2))
    assert first(np.zeros(1)) == "compiled"
    with single_pass.sparing_compilation():
        assert first(np.zeros(1)) == "compiled"  # it has been paid for
        assert [second(np.zeros(6_000)) for _ in range(3)] == ["Python", "Python", "compiled"]
