"""Lets `pickle.load` find the modules and classes that pickles of tdlab 0.1.0 name.

A module that has gone is served empty, and one that remains is imported as usual. Either way it
answers for the old names that it lacks, with stand-ins. This runs at import, so it stays light.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Under `tdlab.`, every module of 0.1.0 that a pickle can name, with the names.
OLD_NAMES = {
    "core": "",
    "core.arrays": "padded",
    "core.budget": "Budget",
    "core.checks": "flag number one_of whole_number",
    "core.errors": "DivergenceError Error",
    "core.exploration": "Chooser EpsilonGreedy Given Greedy Softmax SoftmaxTable Uniform Watched",
    "core.geometry": "Grid",
    "core.intervals": "Interval",
    "core.labels": "Labels",
    "core.model": "Model",
    "core.pairs": "Pairs",
    "core.parts": "Constant",
    "core.policy": "Policy",
    "core.queue": "PriorityQueue",
    "core.randomness": "Random",
    "core.rows": "CheckedRows PackedRows Rows UnevenRows",
    "core.sampling": "AliasDraws Draws GroupedDraws",
    "core.schedules": "Exponential Linear Rate Visits _DecayingRate _VisitRate checked",
    "core.steering": "Steered Steering",
    "core.tables": "NarrowTable StateValues Table WideTable",
    "core.tiles": "Box TileValues Tiles",
    "core.traces": "Traces",
    "core.user_code": "digest",
    "core.window": "Ring RingSize Window",
    "methods.custom": "_made",
    "methods.double_q_learning": "Average DoubleQLearning OneStepDoubleQ",
    "methods.dyna": "DynaQ LastSeen TabularDynaQ",
    "methods.eligibility": "DutchTraces ReplacingTraces",
    "methods.expected_sarsa": "ExpectedSarsa NStepExpectedSarsa OffPolicyExpectedSarsa "
    "OneStepExpectedSarsa",
    "methods.method": "Control Defaults Method",
    "methods.monte_carlo": "EveryVisit ExploringStarts FirstVisit MonteCarlo MonteCarloQ "
    "MonteCarloV OffPolicyMonteCarloQ OffPolicyMonteCarloV OrdinarySampling WeightedSampling",
    "methods.off_policy_traces": "Retrace RetraceTraces TreeBackupLambda TreeBackupTraces",
    "methods.prioritized_sweeping": "CountedModel ExpectedSweeping PrioritizedSweeping",
    "methods.q_lambda": "QLambda TrueOnlineWatkins Watkins",
    "methods.q_learning": "OneStepQLearning QLearning",
    "methods.q_sigma": "NStepQSigma QSigma",
    "methods.rule": "Rule StateRule",
    "methods.sarsa": "NStepSarsa OffPolicySarsa OneStepSarsa Sarsa",
    "methods.sarsa_lambda": "BackwardSarsa SarsaLambda TrueOnlineSarsa",
    "methods.setup": "Setup",
    "methods.td": "NStepTD OffPolicyTD TD TD0",
    "methods.td_lambda": "BackwardTD TDLambda TrueOnlineTD",
    "methods.tree_backup": "NStepTreeBackup TreeBackup",
    "planning.cycles": "UnboundedError UndefinedError",
    "planning.equations": "Equations Rows",
    "planning.horizon": "TimedPolicy",
    "planning.notes": "ConvergenceWarning",
    "planning.reduction": "Reduction",
    "planning.solution": "Evaluation Iterate Solution",
    "planning.work": "WorkLimitError WorkMeter",
    "problems.as_gymnasium": "ModelEnv SimulatorEnv",
    "problems.classic_control": "_car_reset _car_step _pole_reset _pole_step",
    "problems.environment": "Environment",
    "problems.simulator": "Simulator",
    "problems.spaces": "SpaceLabels _Product",
    "studies.measures": "Measure",
    "studies.settings": "Setting",
    "studies.study": "Study",
    "studies.verdicts": "Winner",
    "training.agent": "Agent",
    "training.drivers": "CompiledDriver SteppedDriver",
    "training.episode_log": "EpisodeLog",
    "training.experience": "Tape _VectorTape",
    "training.fitting": "",
    "training.fitting.result": "Coverage Fit LoggedPolicy",
    "training.learned": "TiledPolicy _Reader",
    "training.learner": "Learner Observer",
    "training.loop": "Loop",
    "training.recording": "",
    "training.recording.recorder": "Recorder",
    "training.recording.recording": "Learning Recording",
    "training.recording.spies": "_PolicySpy _TableSpy",
    "training.recording.traced": "Deferred Source Traced Visit",
    "training.recording.updates": "Change Moment Update",
    "training.run": "Run",
    "training.scores": "Scores",
    "training.stepper": "Masks",
    "training.task": "Task",
    "training.testing": "TestScore",
    "training.worlds": "ModelWorld _DiscreteWorld _Dynamics _ScalarWorld _VectorWorld",
    "views.explain.explanation": "Explanation",
}


class OldNamesFinder:
    """An entry for `sys.meta_path`, and the loader of the modules that have gone."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("tdlab.") or name.removeprefix("tdlab.") not in OLD_NAMES:
            return None
        others = (
            it for it in sys.meta_path if hasattr(it, "find_spec") and type(it) is not type(self)
        )
        spec: Any = next(filter(None, (it.find_spec(name, path, target) for it in others)), None)
        if spec is None or spec.loader is None:  # or all that is left is a folder of caches
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec.loader.create_module = self.create_module
        return spec  # type: ignore[no-any-return]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = partial(_old_name, spec.name)
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass


def _old_name(module: str, name: str) -> Any:
    if name not in OLD_NAMES.get(module.removeprefix("tdlab."), "").split():
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return import_module(f"{__package__}.stand_ins").stand_in(name)
