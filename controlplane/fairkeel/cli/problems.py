"""Shows configuration problems to the person at the terminal."""

from collections.abc import Iterable

import click

from fairkeel.model.problem import Problem

COLOURS = {"error": "red", "warning": "yellow"}


def print_problems(problems: Iterable[Problem]) -> None:
    """Print one line for each to standard error, in the form that editors can jump from."""
    for problem in problems:
        click.secho(str(problem), fg=COLOURS[problem.severity], err=True)
