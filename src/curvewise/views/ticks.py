"""Labels that stay apart on a log axis of any span. Importing this imports Matplotlib."""

import math
from typing import Any

from matplotlib import ticker
from matplotlib.axis import Axis


def use_log_ticks(axis: Axis) -> None:
    axis.set_major_locator(_Places())
    labels = _Labels(useMathText=True)
    labels.set_powerlimits((-3, 4))
    axis.set_major_formatter(labels)
    axis.set_minor_formatter(ticker.NullFormatter())


def _decades(low: float, high: float) -> float:
    return abs(math.log10(high) - math.log10(low)) if min(low, high) > 0 else math.inf


class _Places(ticker.LogLocator):
    """Round numbers within a decade; then 1, 2, 5; then 1, 3; then powers of ten."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        decades = _decades(vmin, vmax)
        room = self.axis.get_tick_space() if self.axis else 6
        if decades < 1:
            even = ticker.MaxNLocator(min(max(room - 2, 3), 5), steps=[1, 2, 5, 10])
            return [value for value in even.tick_values(vmin, vmax) if value > 0]
        if decades < 2.5:
            steps = (1, 2, 5) if 3 * decades < min(room, 6) else (1, 3)
            return ticker.LogLocator(subs=steps, numticks=9).tick_values(vmin, vmax)
        return ticker.LogLocator(numticks=min(max(room - 1, 3), 8)).tick_values(vmin, vmax)


class _Labels(ticker.ScalarFormatter):
    """Plain numbers where all of them are short."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if self._is_narrow():
            return super().__call__(x, pos)
        if all(5e-4 < end < 1e5 for end in self._ends()):
            return f"{x:g}"
        digit, power = f"{x:.0e}".split("e")
        return "$" + (digit + r"{\times}") * (digit != "1") + f"10^{{{int(power)}}}$"

    def get_offset(self) -> str:
        return super().get_offset() if self._is_narrow() else ""

    def _is_narrow(self) -> bool:
        return _decades(*self._ends()) < 1

    def _ends(self) -> tuple[float, float]:
        assert self.axis
        low, high = self.axis.get_view_interval()
        return low, high
