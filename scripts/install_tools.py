"""Install the development tools that Debian lacks from conda-forge, into the folder given."""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler

TOOLS = [
    "lua-language-server ==3.17.1",
    "stylua ==2.5.2",
    "etcd ==3.4.16",
    "kubernetes-helm ==4.2.0",
    "kubernetes-server ==1.34.3",
]


async def install(prefix: Path) -> None:
    print(f"Installing from conda-forge into {prefix}: {', '.join(TOOLS)}", flush=True)
    # A throwaway cache leaves nothing outside the checkout, and needs no home folder.
    with tempfile.TemporaryDirectory() as cache:
        records = await rattler.solve(
            ["conda-forge"],
            TOOLS,
            gateway=rattler.Gateway(cache_dir=Path(cache, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix.resolve(), cache_dir=Path(cache, "packages"), show_progress=False
        )


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1])))
