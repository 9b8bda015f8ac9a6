import itertools
import json

import pytest

from e2e.harness import tls
from e2e.harness.manifests import NAMESPACE, tls_secret
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.translation import Translation


class World:
    """A translation with no cluster. An object is as old as its first `apply`."""

    def __init__(self, *manifests, **options):
        self.translation = Translation(Options(**options))
        self._births = {}
        self._clock = itertools.count()
        self.apply(*manifests)

    @property
    def config(self):
        return self.translation.config

    def apply(self, *manifests, without=()):
        for manifest in without:
            key = KINDS[manifest["kind"]].read(manifest).key
            self._births.pop(key, None)
            self.translation.put(key, None)
        for manifest in manifests:
            kind = KINDS[manifest["kind"]]
            birth = self._births.setdefault(kind.read(manifest).key, f"{next(self._clock):06}")
            metadata = {"uid": birth, "creationTimestamp": birth} | manifest["metadata"]
            found = kind.read(manifest | {"metadata": metadata})
            self.translation.put(found.key, found)
        return self.translation.settle()

    def delete(self, *manifests):
        return self.apply(without=manifests)

    def _spelt(self):
        """As `manifests.ingress` spells them."""
        return {
            f"{it.path_type} {it.host}{it.path}".removeprefix("Prefix "): it
            for it in self.config.routes
        }

    def routes(self):
        """Backends' names less the usual namespace, or else "closed" or "redirect"."""
        return {
            name: it.backend.removeprefix(f"{NAMESPACE}.")
            or next(each.name for each in it.filters if each.name in ("closed", "redirect"))
            for name, it in self._spelt().items()
        }

    def filters(self, route):
        """Their specs, by name."""
        return {it.name: json.loads(it.text)["spec"] for it in self._spelt()[route].filters}

    def backend(self, name="web.80"):
        return self.config.backends[f"{NAMESPACE}.{name}"]

    def addresses(self, name="web.80"):
        return [f"{it.host}:{it.port}" for it in self.backend(name).endpoints]

    def notes(self, name="web", ns=NAMESPACE, kind="Ingress"):
        return self.translation.notebook.about(Key(kind, ns, name))

    def reasons(self, *which, **more):
        return sorted({note.reason for note in self.notes(*which, **more)})

    def said(self, *which, **more):
        return "\n".join(map(str, self.notes(*which, **more)))


@pytest.fixture(scope="session")
def world():
    return World


@pytest.fixture(scope="session")
def secret(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")

    def secret(name, *hosts, ns=NAMESPACE):
        """Its certificate's first name is "0-NAME.NAMESPACE", by which tests know it."""
        return tls_secret(name, tls.issue(folder, name, f"0-{name}.{ns}", *hosts), ns)

    return secret
