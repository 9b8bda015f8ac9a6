"""Decides which Ingresses are ours, and which version of each is served."""

from collections.abc import Iterable, Mapping, Set

from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.claims import Stake, Use
from fairkeel.sources.kubernetes.drafts import Draft, draft_of
from fairkeel.sources.kubernetes.inheritance import Inheritance
from fairkeel.sources.kubernetes.limits import Limits
from fairkeel.sources.kubernetes.links import Links
from fairkeel.sources.kubernetes.notes import Note, Notebook, has_error
from fairkeel.sources.kubernetes.objects import Custom, Ingress, IngressClass, Key, Target
from fairkeel.sources.kubernetes.options import CONTROLLER, Options
from fairkeel.sources.kubernetes.referenced import Lookup

_KEPT = Note("warning", "LastGoodVersion", "", "its last good version is still served")
_CLOSED = Note("error", "Closed", "", "it is not served: its routes answer 503")


class Ingresses:
    def __init__(self, options: Options, notebook: Notebook, lookup: Lookup) -> None:
        self.limits = Limits()
        self.limits_changed = False  # for its reader to clear
        self.inheritance = Inheritance(options, notebook, lookup)
        self._class_name = options.ingress_class
        self._notebook = notebook
        # For each IngressClass, the classes that are served through it. None is for no class.
        self._classes: dict[str, set[str | None]] = {
            name: {name} for name in (options.ingress_class, *options.also_serve_classes)
        }
        self._all: dict[Key, Ingress] = {}
        self._drafts: dict[Key, Draft] = {}  # of those that are served
        self._good: dict[Key, Draft] = {}
        self._served: dict[Key, Mapping[str, Stake]] = {}
        self._asks: Links[Key, Key] = Links()
        self._runs_under: Links[Key, Key] = Links()
        self._names: Links[Key, Key] = Links()  # Secrets and ConfigMaps
        self._to_read: set[Key] = set()
        self._to_choose: set[Key] = set()
        self._to_release: set[Key] = set()
        self._catch_all = _catch_all(options)
        if self._catch_all:
            self.put(self._catch_all.key, self._catch_all)

    def is_ours(self, key: Key) -> bool:
        """As opposed to another controller's, which may be served here too."""
        own = self._classes[self._class_name]
        return key in self._drafts and self._all[key].class_name in own

    def referenced(self) -> Set[Key]:
        """The Secrets and ConfigMaps whose content is needed, those for `spec.tls` aside."""
        return {*self._names.targets(), *self.inheritance.needs}

    def standing_use(self) -> Use | None:
        """Error pages need --default-backend-service even where it has lost its route."""
        it, settings = self._catch_all, self.inheritance.reader.plain.settings
        return Use(it.age, it.key, it.default, settings) if it and it.default and settings else None

    def stake(self, key: Key, host: str) -> Stake:
        return self._served[key][host]

    def hosts(self, key: Key) -> Iterable[str]:
        return self._served.get(key, ())

    def put(self, key: Key, ingress: Ingress | None) -> None:
        if ingress:
            self._all[key] = ingress
        else:
            self._all.pop(key, None)
        self._to_read.add(key)

    def put_class(self, key: Key, found: IngressClass | None) -> None:
        """By name, as installations share the controller's. It need not exist."""
        if key.name not in self._classes:
            return
        classes: set[str | None] = {key.name, None} if found and found.is_default else {key.name}
        notes = []
        own = found if key.name == self._class_name else None
        if own and own.controller != CONTROLLER:
            message = f"is {quoted(own.controller)}, not {quoted(CONTROLLER)}; nothing is served"
            classes, notes = set(), [Note("error", "OtherController", "spec.controller", message)]
        elif own and own.has_parameters:
            message = "not supported, and has no effect"
            notes = [Note("warning", "UnsupportedParameters", "spec.parameters", message)]
        self._notebook.write(key, {key: notes})
        moved, self._classes[key.name] = classes ^ self._classes[key.name], classes
        self._to_read.update(it.key for it in self._all.values() if it.class_name in moved)

    def put_referenced(self, key: Key) -> None:
        self._to_read.update(self._names.to(key))
        if key in self.inheritance.needs and self.inheritance.update():
            self._to_read.update(self._drafts)

    def put_limit(self, key: Key, custom: Custom | None) -> None:
        self._notebook.write(key, {key: self.limits.put(key, custom)})
        self.limits_changed = True
        self._to_choose.update(self._asks.to(key), self._runs_under.to(key))
        self._to_release.add(key)

    def settle(self) -> dict[Key, set[str]]:
        """For each Ingress that was looked at again, the hosts where its stake has changed."""
        for key in self._to_read:
            self._read(key)
        changed = {}
        for key in self._to_read | self._to_choose:
            old, new = self._served.pop(key, {}), self._choose(key)
            if new:
                self._served[key] = new
            changed[key] = {host for host in (*old, *new) if old.get(host) != new.get(host)}
        for key in self._to_release:
            if not self._runs_under.to(key) and self.limits.forget(key):
                self.limits_changed = True
        self._to_read, self._to_choose, self._to_release = set(), set(), set()
        return changed

    def _read(self, key: Key) -> None:
        ingress, draft = self._all.get(key), None
        if ingress and any(ingress.class_name in it for it in self._classes.values()):
            annotated = self.inheritance.reader.read(key, ingress.annotations)
            self._drafts[key] = draft = draft_of(ingress, annotated)
            self._names.set(key, annotated.references)
        else:
            self._drafts.pop(key, None)
            self._names.set(key, ())
        self._asks.set(key, draft.settings.limits if draft and draft.settings else ())

    def _choose(self, key: Key) -> Mapping[str, Stake]:
        good, served, notes = self._good.pop(key, None), self._drafts.get(key), []
        if draft := served:
            checks = self.limits.check(key.namespace, draft.settings) if draft.settings else []
            notes = [*draft.notes, *checks]
            if draft.settings and not has_error(notes):
                self._good[key] = draft
            elif good and self._can_stand_in(key, good, draft):
                self._good[key] = served = good
                notes.append(_KEPT)
            elif not draft.settings or has_error(checks):
                errors = (str(it) for it in notes if it.severity == "error")
                reason = draft.fault or next(errors, "its settings are invalid")
                served = draft.closed(f"{key}: {reason}")
                if served.stakes:
                    told = _CLOSED if has_error(notes) else _CLOSED._replace(field=reason)
                    notes.append(told)
        self._notebook.write(("ingress", key), {key: notes})
        limits = served.settings.limits if served and served.settings else ()
        self._to_release.update(self._runs_under.set(key, limits))
        return served.stakes if served else {}

    def _can_stand_in(self, key: Key, good: Draft, draft: Draft) -> bool:
        if good.uid != draft.uid or not good.settings or not good.covers(draft):
            return False
        return not has_error(self.limits.check(key.namespace, good.settings, is_running=True))


def _catch_all(options: Options) -> Ingress | None:
    """--default-backend-service as an Ingress with no annotations, so with the global guards."""
    if not (key := options.default_backend_service):
        return None
    target = Target("--default-backend-service", key.name, None)
    return Ingress(key, "", "", ("", "", ""), options.ingress_class, {}, (), target, (), (), ())
