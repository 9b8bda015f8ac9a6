import json

from e2e.harness.client import Client
from e2e.harness.ports import free_address


def one_backend(endpoints, **settings):
    """Everything goes to the backend "api"."""
    return {
        "version": 1,
        "routes": [{"path": "/", "backend": "api"}],
        "backends": {"api": backend(endpoints, **settings)},
    }


def backend(endpoints, **settings):
    return {"endpoints": [getattr(each, "address", each) for each in endpoints], **settings}


class Control(Client):
    """A control plane's file, and a client of its admin API."""

    def __init__(self, path, config):
        super().__init__(free_address())
        self.path = path
        self.process = None
        self.write(config)

    @property
    def flags(self):
        return ["-c", self.path, "--admin", self.address]

    def write(self, config):
        draft = self.path.with_suffix(".draft")
        draft.write_text(config if isinstance(config, str) else json.dumps(config, indent=1))
        draft.rename(self.path)

    async def status(self):
        return (await self.request("/v1/status")).echo
