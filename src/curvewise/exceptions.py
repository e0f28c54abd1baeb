"""The errors and warnings that users may catch."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause."""


class ShapeWarning(UserWarning):
    """The data plainly contradict the `shape` that the curve was made to obey."""
