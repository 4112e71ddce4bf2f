from .core.errors import DivergenceError as DivergenceError
from .core.errors import Error as Error
from .core.model import Model as Model
from .core.policy import Policy as Policy
