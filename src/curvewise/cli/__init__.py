"""The `curvewise` command."""

import sys
import warnings

import typer

from curvewise.cli import fitting, questions
from curvewise.cli.options import repeat_list_options
from curvewise.exceptions import InputError

app = typer.Typer(
    help="Bayesian curve fitting: a curve and honest error bars, with no model to pick.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for _command in (fitting.fit, fitting.demo):
    app.command()(_command)
for _question in questions.COMMANDS:
    app.command(rich_help_panel="Commands on a saved fit")(_question)


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(repeat_list_options(sys.argv[1:]))
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}.")
