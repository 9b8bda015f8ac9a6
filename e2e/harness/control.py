import json

from e2e.harness.client import Client
from e2e.harness.ports import free_address
from e2e.harness.waiting import until


def one_backend(endpoints, **settings):
    """Everything goes to the backend "api"."""
    return {
        "version": 1,
        "routes": [{"path": "/", "backend": "api"}],
        "backends": {"api": backend(endpoints, **settings)},
    }


def backend(endpoints, **settings):
    return {"endpoints": [getattr(each, "address", each) for each in endpoints], **settings}


class Admin(Client):
    async def status(self):
        return (await self.request("/v1/status")).echo

    async def problems(self):
        problems = (await self.status())["config"]["problems"]
        return "\n".join(f"{it['source']}: {it['field']}: {it['message']}" for it in problems)

    async def reports(self, text):
        async def is_reported():
            return text in await self.problems()

        await until(is_reported)


class Control(Admin):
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
