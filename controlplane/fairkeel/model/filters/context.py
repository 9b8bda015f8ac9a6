"""What a filter's builder may ask for besides its field."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fairkeel.model.field import Field

ReadFile = Callable[[str], str]  # a ValueError says why it cannot


def no_files(path: str) -> str:
    raise ValueError("a file cannot be named here")


@dataclass
class Context:
    read_file: ReadFile = no_files
    references: list[Field] = field(default_factory=list)  # the fields that name a backend

    def backend(self, name: Field) -> str:
        self.references.append(name)
        return name.read(str, "")
