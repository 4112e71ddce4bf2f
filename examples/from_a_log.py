"""What can a workshop learn from its records alone?

maintenance_log.csv has 80 machines over 50 weeks each, simulated from maintenance.csv under the
habits below. `fit` sees only the log. The model is used afterwards, to check what it said.
"""

from pathlib import Path

import pandas as pd

import tdlab

HERE, GAMMA = Path(__file__).parent, 0.95
HABITS = {
    "new": "run",
    "good": {"run": 0.8, "service": 0.2},
    "worn": {"run": 0.7, "service": 0.25, "replace": 0.05},
    "poor": {"run": 0.6, "service": 0.3, "replace": 0.1},
    "broken": {"repair": 0.8, "replace": 0.2},
}

log = pd.read_csv(HERE / "maintenance_log.csv")
model = tdlab.load(HERE / "maintenance.csv", start="new")

for machines in 3, 80:
    fitted = tdlab.fit(log[log["episode"] <= machines], gamma=GAMMA)
    print(f"With {machines} machines:", fitted.table().round(2), *fitted.summary(), sep="\n")
    # Where the policy gives no action, the workshop goes on as before.
    advised = {state: fitted.policy.probabilities(state) or HABITS[state] for state in HABITS}
    truth = tdlab.evaluate(model, advised, gamma=GAMMA).start_value
    print(f"In truth the policy costs {truth:.0f}.\n")

usual = tdlab.evaluate(model, HABITS, gamma=GAMMA).start_value
best = tdlab.solve(model, gamma=GAMMA).start_value
print(f"In truth the habits cost {usual:.0f}, and the best policy {best:.0f}.")
