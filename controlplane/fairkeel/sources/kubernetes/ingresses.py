"""Decides which Ingresses are ours, and which version of each is served."""

from collections.abc import Iterable, Mapping

from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.drafts import Draft, Stake, draft_of
from fairkeel.sources.kubernetes.limits import Limits
from fairkeel.sources.kubernetes.links import Links
from fairkeel.sources.kubernetes.notes import Note, Notebook, has_error
from fairkeel.sources.kubernetes.objects import Custom, Ingress, IngressClass, Key
from fairkeel.sources.kubernetes.options import CONTROLLER, Options
from fairkeel.sources.kubernetes.settings import SettingsReader

_KEPT = Note("warning", "LastGoodVersion", "", "its last good version is still served")
_CLOSED = Note("error", "Closed", "", "it is not served: its routes answer 503")


class Ingresses:
    def __init__(self, options: Options, notebook: Notebook) -> None:
        self.limits = Limits()
        self.limits_changed = False  # for its reader to clear
        self._class_name = options.ingress_class
        self._reader = SettingsReader(options.defaults)
        self._notebook = notebook
        self._classes: set[str | None] = {self._class_name}  # None: those that name no class
        self._all: dict[Key, Ingress] = {}
        self._drafts: dict[Key, Draft] = {}  # of those that are ours
        self._good: dict[Key, Draft] = {}
        self._served: dict[Key, Mapping[str, Stake]] = {}
        self._asks: Links[Key, Key] = Links()
        self._runs_under: Links[Key, Key] = Links()
        self._to_read: set[Key] = set()
        self._to_choose: set[Key] = set()
        self._to_release: set[Key] = set()

    def is_ours(self, key: Key) -> bool:
        return key in self._drafts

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
        if key.name != self._class_name:
            return
        classes: set[str | None] = {key.name, None} if found and found.is_default else {key.name}
        notes = []
        if found and found.controller != CONTROLLER:
            message = f"is {quoted(found.controller)}, not {quoted(CONTROLLER)}; nothing is served"
            classes, notes = set(), [Note("error", "OtherController", "spec.controller", message)]
        elif found and found.has_parameters:
            message = "not supported, and has no effect"
            notes = [Note("warning", "UnsupportedParameters", "spec.parameters", message)]
        self._notebook.write(key, {key: notes})
        moved, self._classes = classes ^ self._classes, classes
        self._to_read.update(it.key for it in self._all.values() if it.class_name in moved)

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
        if ingress and ingress.class_name in self._classes:
            annotated = self._reader.read(key.namespace, ingress.annotations)
            self._drafts[key] = draft = draft_of(ingress, annotated)
        else:
            self._drafts.pop(key, None)
        self._asks.set(key, draft.settings.limits if draft and draft.settings else ())

    def _choose(self, key: Key) -> Mapping[str, Stake]:
        good, served, notes = self._good.pop(key, None), self._drafts.get(key), []
        if draft := served:
            checks = self.limits.check(key.namespace, draft.settings) if draft.settings else []
            notes = [*draft.notes, *checks]
            if not has_error(notes):
                self._good[key] = draft
            elif good and self._can_stand_in(key, good, draft):
                self._good[key] = served = good
                notes.append(_KEPT)
            elif not draft.settings or has_error(checks):
                served = draft.closed()
                notes += [_CLOSED] if served.stakes else []
        self._notebook.write(key, {key: notes})
        limits = served.settings.limits if served and served.settings else ()
        self._to_release.update(self._runs_under.set(key, limits))
        return served.stakes if served else {}

    def _can_stand_in(self, key: Key, good: Draft, draft: Draft) -> bool:
        if draft.is_withheld or good.uid != draft.uid or not good.settings:
            return False
        return not has_error(self.limits.check(key.namespace, good.settings, is_running=True))
