"""The update rules: one file for each idea of the book. Importing this package registers them."""

from tdlab.methods import (  # noqa: F401
    actor_critic,
    certainty_equivalence,
    double_q_learning,
    dyna,
    emphatic_td,
    expected_sarsa,
    gradient_td,
    lambda_return,
    lstd,
    monte_carlo,
    off_policy_traces,
    prioritized_sweeping,
    q_lambda,
    q_learning,
    q_sigma,
    sarsa,
    sarsa_lambda,
    td,
    td_lambda,
    tree_backup,
)
