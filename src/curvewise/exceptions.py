"""The errors and warnings that users may catch."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause."""


class RowError(InputError):
    """One row is at fault. Its place, from 0, is kept apart so that a chunk's can be moved on."""

    def __init__(self, problem: str, row: int) -> None:
        super().__init__(problem, row)
        self.problem, self.row = problem, row

    def __str__(self) -> str:
        return f"{self.problem} in row {self.row + 1}."


class FitWarning(UserWarning):
    """Something about a fit calls for care. `fit.diagnostics` has the details."""


class ConvergenceWarning(FitWarning):
    """When the work allowed was done, the chains still disagreed or had not finished searching."""


class MisfitWarning(FitWarning):
    """Over some stretch the points lie plainly to one side of the curve."""


class ShapeWarning(FitWarning):
    """The data plainly contradict the `shape` that the curve was made to obey."""
