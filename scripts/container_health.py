"""The image's health check: a proxy must be ready, and a lone control plane must answer."""

import asyncio
import os
import sys
from pathlib import Path

from fairkeel.runtime.ports import DEFAULT_ADMIN, DEFAULT_STATUS, parse_listen
from fairkeel.runtime.probe import passes


def main() -> None:
    # Only a command that runs a proxy takes the state folder.
    if Path(os.environ["FAIRKEEL_STATE_DIR"], "lock").exists():
        address, path = os.environ.get("FAIRKEEL_STATUS") or DEFAULT_STATUS, "/readyz"
    else:
        address, path = os.environ.get("FAIRKEEL_ADMIN") or DEFAULT_ADMIN, "/healthz"
    if not asyncio.run(passes(parse_listen(address), path)):
        sys.exit(f"http://{address}{path} does not answer 200")


if __name__ == "__main__":
    main()
