"""Lets `python -m fairkeel` stand in for the `fairkeel` command."""

from fairkeel.cli.main import main

main(prog_name="fairkeel")
