from .core.errors import DivergenceError as DivergenceError
from .core.errors import Error as Error
from .core.model import Model as Model
from .core.policy import Policy as Policy
from .problems.as_gymnasium import to_gymnasium as to_gymnasium
from .problems.grids import gridworld as gridworld
from .problems.loading import load as load
