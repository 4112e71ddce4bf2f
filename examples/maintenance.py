"""When to service a machine and when to replace it, from a table of weekly transitions.

Each row of maintenance.csv is one thing that can happen in a week: from a state, under an action,
the machine moves to a next state with some probability, at some cost.
"""

from pathlib import Path

import tdlab

machine = tdlab.load(Path(__file__).with_name("maintenance.csv"), start="new")
best = tdlab.solve(machine, gamma=0.95)
for state, cost in zip(machine.states, best.values, strict=True):
    print(f"{state:<7} {best.policy(state):<8} expected discounted cost {cost:8.2f}")

run_to_failure = {"new": "run", "good": "run", "worn": "run", "poor": "run", "broken": "replace"}
habit = tdlab.evaluate(machine, run_to_failure, gamma=0.95)
print(f"From new, running to failure costs {habit.start_value - best.start_value:.2f} more.")
