"""What the demo shows: the proxy's account of each endpoint, beside the endpoint's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairkeel.demo.echo import Echo


@dataclass(frozen=True)
class Row:
    address: str
    # The proxy's side; None for an endpoint that is not in the configuration.
    weight: int | None
    counted: int | None
    # None for an endpoint that the user has added.
    echo: Echo | None

    @property
    def name(self) -> str:
        return self.echo.name if self.echo else self.address


def rows(echoes: Sequence[Echo], status: dict[str, Any]) -> list[Row]:
    """The demo's own endpoints, then any others in the proxy's `/status`."""
    own = {echo.address: echo for echo in echoes}
    configured = {
        address: endpoint
        for backend in status.get("backends", {}).values()
        for address, endpoint in backend["endpoints"].items()
    }
    found = []
    for address in [*own, *sorted(configured.keys() - own.keys())]:
        endpoint = configured.get(address, {})
        found.append(Row(address, endpoint.get("weight"), endpoint.get("active"), own.get(address)))
    return found
