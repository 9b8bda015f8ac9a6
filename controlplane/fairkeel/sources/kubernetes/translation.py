"""Objects in, a configuration out. No I/O, and a change costs what it touches.

Changes flow one way: from Ingresses to the hosts that they name, from hosts to the Services that
their routes lead to, from Services to backends, and from the backends' names to the hosts' routes.
Each step redoes only what was marked.
"""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from fairkeel.model.budgets.fit import misfits
from fairkeel.model.certificates import Certificate
from fairkeel.model.config import Backend, Config, Route
from fairkeel.sources.kubernetes.claims import Stake, Use
from fairkeel.sources.kubernetes.drafts import wildcard_of
from fairkeel.sources.kubernetes.ingresses import Ingresses
from fairkeel.sources.kubernetes.links import Links
from fairkeel.sources.kubernetes.mirrors import mirror_site
from fairkeel.sources.kubernetes.notes import Note, Notebook
from fairkeel.sources.kubernetes.objects import (
    Custom,
    EndpointSlice,
    Ingress,
    IngressClass,
    Key,
    Object,
    Secret,
    Service,
)
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.secrets import Secrets
from fairkeel.sources.kubernetes.sites import NO_SITE, Site, settle_site
from fairkeel.sources.kubernetes.upstreams import Wiring, endpoints_of, route_of, wire

_O = TypeVar("_O", bound=Object)
_NO_WIRING = Wiring()


class Translation:
    """`put` any number of changes, then `settle`. Unchanged values keep their identity."""

    def __init__(self, options: Options) -> None:
        self.config = Config((), {})
        self.notebook = Notebook()
        self.objects: dict[Key, Object] = {}
        self.ingresses = Ingresses(options, self.notebook, self.objects.get)

        self._options = options
        self._secrets = Secrets()
        self._sites: dict[str, Site] = {}  # as declared
        self._served: dict[str, Site] = {}  # with aliases and twins
        self._uses: dict[str, dict[Key, list[Use]]] = {}  # by host and Service
        self._standing_use: Use | None = None
        self._host_routes: dict[str, set[Route]] = {}
        self._wirings: dict[Key, Wiring] = {}
        self._routes: list[Route] = []  # sorted
        self._backends: dict[str, Backend] = {}
        self._certificates: dict[str, Certificate] = {}

        self._ingress_hosts: Links[Key, str] = Links()
        self._host_wildcard: Links[str, str] = Links()
        self._host_sources: Links[str, str] = Links()
        self._host_secrets: Links[str, Key] = Links()
        self._host_upstreams: Links[str, Key] = Links()
        self._slice_service: Links[Key, Key] = Links()

        self._to_settle: set[str] = set()
        self._to_wire: set[Key] = set()
        self._to_fill: set[Key] = set()
        self._to_route: set[str] = set()

    def get(self, key: Key | None, kind: type[_O]) -> _O | None:
        found = self.objects.get(key) if key else None
        return found if isinstance(found, kind) else None

    def put(self, key: Key, new: Object | None) -> None:
        """None deletes."""
        old = self.objects.pop(key, None)
        if new:
            self.objects[key] = new
        if new == old:
            return
        match key.kind:
            case "Ingress":
                self.ingresses.put(key, self.get(key, Ingress))
            case "IngressClass":
                self.ingresses.put_class(key, self.get(key, IngressClass))
            case "FlowPolicy" | "Budget":
                self.ingresses.put_limit(key, self.get(key, Custom))
            case "Secret":
                self._secrets.put(key, self.get(key, Secret))
                self._to_settle.update(self._host_secrets.to(key))
                self.ingresses.put_referenced(key)
            case "ConfigMap":
                self.ingresses.put_referenced(key)
            case "Service":
                self._to_wire.add(key)
            case "EndpointSlice":
                found = self.get(key, EndpointSlice)
                services = [Key("Service", key.namespace, found.service)] if found else []
                self._to_fill.update(services, self._slice_service.set(key, services))

    def settle(self) -> set[Key]:
        """Brings `config` up to date. Returns the objects whose standing may have changed."""
        config, changed = self.config, self.ingresses.settle()
        for key, hosts in changed.items():
            self._ingress_hosts.set(key, self.ingresses.hosts(key))
            self._to_settle |= hosts
        config = self._settle_hosts(self._settle_default_certificate(config))
        self._check_published_service()
        if (use := self.ingresses.standing_use()) and use != self._standing_use:
            self._standing_use = use
            self._to_wire.add(use.service)
        is_rewired = bool(self._to_wire)
        config = self._settle_routes(self._settle_backends(config))
        if self.ingresses.limits_changed:
            policies, budgets = self.ingresses.limits.definitions()
            config = replace(config, flow_policies=policies, budgets=budgets)
        if self.ingresses.limits_changed or (is_rewired and config.budgets):
            self._check_minimums(config)
        self.config, self.ingresses.limits_changed = config, False
        touched, self.notebook.changed = self.notebook.changed, set()
        return touched | changed.keys()

    def _settle_default_certificate(self, config: Config) -> Config:
        if not (key := self._options.default_certificate):
            return config
        certificate, fault = self._secrets.find(key)
        notes = [Note("warning", "UnusableCertificate", "--default-certificate", fault)]
        self.notebook.write(key, {key: notes if fault else []})
        if certificate is config.default_certificate:
            return config
        self._to_settle.update(host for host, it in self._sites.items() if it.shuns_wildcard)
        return replace(config, default_certificate=certificate)

    def _check_published_service(self) -> None:
        if key := self._options.publish_service:
            service = self.get(key, Service)
            fault = "it has no address yet" if service else "it does not exist"
            notes = [Note("warning", "NoAddress", "--publish-service", fault)]
            self.notebook.write(key, {key: [] if service and service.addresses else notes})

    def _settle_hosts(self, config: Config) -> Config:
        hosts, self._to_settle = self._to_settle, set()
        wildcards = {host for host in hosts if host.startswith("*")}
        for host in wildcards:
            old, new = self._settle_host(host)
            if (old.owner, old.certified_by) != (new.owner, new.certified_by):
                hosts.update(self._host_wildcard.to(host))
        for host in hosts - wildcards:
            self._settle_host(host)
        hosts.update([it for host in hosts for it in self._host_sources.to(host)])

        is_changed = False
        for host in hosts:
            site, before = self._serve(host), self._certificates.pop(host, None)
            default = config.default_certificate if site.shuns_wildcard else None
            if certificate := site.certificate or default:
                self._certificates[host] = certificate
            is_changed |= certificate is not before
        return replace(config, certificates=dict(self._certificates)) if is_changed else config

    def _stakes(self, host: str) -> list[Stake]:
        return [self.ingresses.stake(key, host) for key in self._ingress_hosts.to(host)]

    def _settle_host(self, host: str) -> tuple[Site, Site]:
        stakes = self._stakes(host)
        wildcard, exclusive = wildcard_of(host), self._options.exclusive_hosts
        above = self._sites.get(wildcard) if wildcard else None
        new, notes = settle_site(host, stakes, above, self._secrets, exclusive=exclusive)
        old = self._sites.pop(host, NO_SITE)
        if stakes:
            self._sites[host] = new
        self.notebook.write(host, notes)
        self._host_wildcard.set(host, [wildcard] if wildcard and stakes else [])
        self._host_sources.set(host, (it.wish.source for it in stakes if it.wish))
        self._host_secrets.set(
            host,
            (
                Key("Secret", it.ingress.namespace, entry.secret)
                for it in stakes
                for entry in it.tls
            ),
        )
        return old, new

    def _serve(self, host: str) -> Site:
        exclusive = self._options.exclusive_hosts
        site, notes = mirror_site(host, self._stakes(host), self._sites, exclusive=exclusive)
        self.notebook.write(("mirror", host), notes)
        old, old_uses = self._served.pop(host, NO_SITE), self._uses.pop(host, {})
        uses = defaultdict(list)
        for use in (use for claim in site.claims for use in claim.uses):
            uses[use.service].append(use)
        if site.claims or site.derived:
            self._served[host], self._uses[host] = site, uses
        self._host_upstreams.set(host, uses)
        self._to_wire.update(it for it in (*old_uses, *uses) if old_uses.get(it) != uses.get(it))
        if (old.claims, old.derived) != (site.claims, site.derived):
            self._to_route.add(host)
        return site

    def _settle_backends(self, config: Config) -> Config:
        is_changed = False
        for key in self._to_wire:
            old, new = self._wire(key)
            if any(old.names.get(use, name) != name for use, name in new.names.items()):
                self._to_route.update(self._host_upstreams.to(key))
            for name in old.outlets.keys() - new.outlets.keys():
                del self._backends[name]
                is_changed = True
        for key in self._to_wire | self._to_fill:
            for name, backend in self._filled(key):
                if backend != self._backends.get(name):
                    self._backends[name], is_changed = backend, True
        self._to_wire, self._to_fill = set(), set()
        return replace(config, backends=dict(self._backends)) if is_changed else config

    def _wire(self, key: Key) -> tuple[Wiring, Wiring]:
        uses = [use for host in self._host_upstreams.to(key) for use in self._uses[host][key]]
        if self._standing_use and self._standing_use.service == key:
            uses.append(self._standing_use)
        new, notes = wire(key, self.get(key, Service), uses)
        old = self._wirings.pop(key, _NO_WIRING)
        if uses:
            self._wirings[key] = new
        self.notebook.write(("upstream", key), notes)
        return old, new

    def _settle_routes(self, config: Config) -> Config:
        hosts, self._to_route, is_changed = self._to_route, set(), False
        for host in hosts:
            site, old = self._served.get(host, NO_SITE), self._host_routes.pop(host, set())
            if new := {*(route_of(it, self._wirings) for it in site.claims), *site.derived}:
                self._host_routes[host] = new
            for route in old - new:
                del self._routes[bisect_left(self._routes, route)]
            for route in new - old:
                insort(self._routes, route)
            is_changed |= old != new
        return replace(config, routes=tuple(self._routes)) if is_changed else config

    def _filled(self, key: Key) -> Iterable[tuple[str, Backend]]:
        service = self.get(key, Service)
        slices = [self.get(each, EndpointSlice) for each in self._slice_service.to(key)]
        for name, outlet in self._wirings.get(key, _NO_WIRING).outlets.items():
            if service and outlet.port is not None:
                endpoints = endpoints_of(outlet.port, service.family, filter(None, slices))
                yield name, replace(outlet.backend, endpoints=endpoints)
            else:
                yield name, outlet.backend

    def _check_minimums(self, config: Config) -> None:
        reserving = {name: it for name, it in config.backends.items() if it.allocation.minimum}
        notes = defaultdict(list)
        for misfit in misfits(replace(config, backends=reserving)):
            if misfit.backend is None:
                note = Note("warning", "BudgetTooSmall", "spec.limit", str(misfit))
                notes[Key("Budget", "", misfit.budget)].append(note)
        self.notebook.write(("minimums",), notes)
