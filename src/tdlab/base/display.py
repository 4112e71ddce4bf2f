"""Gives results their `plot` method, and their look in a notebook.

Results are defined in layers below `views`, so they cannot import it. They call the public
functions instead, which `tdlab` imports on first use. No other library module imports `tdlab`.
"""

from typing import TYPE_CHECKING, Any

import tdlab

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Displayable:
    """A result that can draw itself, and that a notebook shows as a short summary."""

    def plot(self, ax: "Axes | Figure | None" = None, **options: Any) -> "Axes":
        """Draw the picture that best suits this result, as `tdlab.plot(result)` does.

        Parameters
        ----------
        ax : Axes or Figure, default None
            Where to draw. By default, a new pyplot figure.
        **options
            Passed to the plot function that `tdlab.plot` chooses.

        Returns
        -------
        Axes

        Examples
        --------
        >>> from matplotlib.figure import Figure
        >>> tdlab.solve("cliff").plot(Figure()).get_title("left")
        'cliff: the optimum, γ = 1'
        """
        return tdlab.plot(self, ax, **options)

    def _repr_html_(self) -> str:
        return tdlab.to_html(self)
