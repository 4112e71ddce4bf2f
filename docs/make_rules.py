"""Writes rules.md from the source of the rules: python docs/make_rules.py"""

import inspect
import textwrap
from importlib import import_module
from pathlib import Path

from tdlab.methods.rule import Rule

CHAPTERS = {
    "TD prediction": "td",
    "Sarsa": "sarsa",
    "Q-learning": "q_learning double_q_learning",
    "Expected Sarsa": "expected_sarsa",
    "Tree backup and Q(σ)": "tree_backup q_sigma",
    "Monte Carlo": "monte_carlo",
    "Eligibility traces": "td_lambda sarsa_lambda q_lambda off_policy_traces",
    "The off-line λ-return": "lambda_return",
    "Gradient, emphatic and least-squares TD": "gradient_td emphatic_td lstd",
    "Actor-critic": "actor_critic",
    "Planning": "dyna prioritized_sweeping certainty_equivalence",
}
SHARED = ("GradientTraceRule",)  # classes with no `step`, which hold a part of the update
INTRODUCTION = """# The rules

This is the code that runs, compiled or not, beside its equation from Sutton & Barto, 2nd edition.
`docs/make_rules.py` writes this page from the source.

`step` is told that action `A` in state `S` led to reward `R` and state `S2`, and returns the action
for `S2`. If the episode was `truncated` by a time limit, the rule bootstraps as usual.

| in a rule | meaning |
| --- | --- |
| `Q.move(S, A, G, alpha)` | Q(S, A) ← Q(S, A) + α[G − Q(S, A)] |
| `self.policy`, `self.target` | the behaviour policy b, and the target policy π |
| `w.S[t]`, `w.A[t]`, `w.R[t]` | the episode's last n steps; `w.t` is the present time |
| `w.due(over)` | the times τ to update: t − n, and at the episode's end all that are left |
| `w.rewards(tau)` | the discounted rewards since τ, and the discount on what follows |
| `z.mark`, `z.update`, `z.decay` | z ← z + αx, or its replacing or dutch form; w ← w + δz; z ← cz |
| `Q.add(S, 0, c)` | w ← w + cx(S): in a rule for state values, `Q` holds the weights behind `V` |
| `self.ratio(S, A)` | in a rule with no window, the step's importance ratio ρ |
| `actor.weigh`, `actor.log_gradient` | work out π in S; then ∂ ln π(A) / ∂H(S, a) |
"""


def listing(rule):
    title, *notes = inspect.getdoc(rule).split("\n\n")
    name, _, equation = title.partition(":  ")
    own = (it for it in vars(rule).values() if inspect.isfunction(it) and it.__name__ != "__init__")
    code = "\n".join(textwrap.dedent(inspect.getsource(function)) for function in own)
    text = [f"**{name.rstrip('.')}**", *[f"> {equation}"] * bool(equation), *notes]
    return "\n\n".join([*text, f"```py\n{code}```"])


def page():
    parts = [INTRODUCTION.rstrip()]
    for chapter, names in CHAPTERS.items():
        parts.append(f"## {chapter}")
        for module in (import_module(f"tdlab.methods.{name}") for name in names.split()):
            for rule in vars(module).values():
                here = inspect.isclass(rule) and rule.__module__ == module.__name__
                is_rule = here and issubclass(rule, Rule)
                if is_rule and (rule.step is not Rule.step or rule.__name__ in SHARED):
                    parts.append(listing(rule))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("rules.md").write_text(page(), "utf-8")
