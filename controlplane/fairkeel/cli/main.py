"""The entry point."""

from importlib import import_module

import click

# Each command, and the module of this package that defines it.
_COMMANDS = {
    "run": "serve",
    "control": "serve",
    "proxy": "serve",
    "demo": "demo",
    "check": "check",
    "status": "status",
    "top": "top",
    "explain": "explain",
    "weight": "weight",
    "budget": "budget",
}


class _LazyGroup(click.Group):
    """Loads only the command that is asked for: the others' libraries are slow to import."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"fairkeel.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="fairkeel", prog_name="fairkeel", message="%(prog)s %(version)s")
def main() -> None:
    """An ingress proxy for services whose requests differ widely in cost."""
