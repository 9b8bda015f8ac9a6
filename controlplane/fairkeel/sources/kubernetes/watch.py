"""Keeps track of all objects of one kind: a list, then watches, and a new list after any fault."""

import asyncio
import random
from contextlib import aclosing
from dataclasses import dataclass
from typing import Protocol

from fairkeel.sources.kubernetes.api import Api, ApiError
from fairkeel.sources.kubernetes.kinds import Kind
from fairkeel.sources.kubernetes.objects import Key, Object


@dataclass(frozen=True)
class Pace:
    page: int = 500
    # The server ends each watch on time, so one that stays silent for longer is a dead connection.
    watch_s: int = 20
    grace_s: float = 10.0
    first_retry_s: float = 0.25
    longest_retry_s: float = 4.0


class Listener(Protocol):
    def changed(self, key: Key, found: Object | None, *, is_listed: bool) -> None: ...

    def standing(self, kind: Kind, fault: str | None) -> None:
        """None when a whole list has been delivered."""


class Watcher:
    def __init__(self, api: Api, kind: Kind, listener: Listener, pace: Pace) -> None:
        self._api = api
        self._kind = kind
        self._listener = listener
        self._pace = pace
        self._form = "PartialObjectMetadata" if kind.is_names_only else ""
        self._versions: dict[Key, str] = {}
        self._retry_s = pace.first_retry_s

    async def run(self) -> None:
        while True:
            try:
                version = await self._list()
                while version:
                    version = await self._watch(version)
            except ApiError as error:
                # A watch cannot be trusted to resume: a restored etcd has other versions.
                if error.status != 410 and not self._is_absent(error):
                    self._listener.standing(self._kind, str(error))
            await asyncio.sleep(self._retry_s * random.uniform(0.5, 1))
            self._retry_s = min(2 * self._retry_s, self._pace.longest_retry_s)

    def _is_absent(self, error: ApiError) -> bool:
        return error.status == 404 and self._kind.is_optional

    async def _list(self) -> str | None:
        """The version to watch from; None if the kind is not installed."""
        listed: dict[Key, Object | None] = {}  # None: unchanged
        try:
            version = await self._read_pages(listed)
        except ApiError as error:
            if not self._is_absent(error):
                raise
            version, listed = None, {}
        for key in self._versions.keys() - listed.keys():
            self._deliver(key, None, is_listed=True)
        for key, found in listed.items():
            if found:
                self._deliver(key, found, is_listed=True)
        self._listener.standing(self._kind, None)
        return version

    async def _read_pages(self, listed: dict[Key, Object | None]) -> str:
        query = {**dict(self._kind.selector), "limit": self._pace.page}
        while True:
            form = self._form and f"{self._form}List"
            page = await self._api.call("GET", self._kind.path(), query, form=form)
            metadata = page.get("metadata") or {}
            if "resourceVersion" not in metadata:
                raise ApiError("the answer is not a list of objects")
            for found in map(self._kind.read, page.get("items") or ()):
                is_new = self._versions.get(found.key) != found.version
                listed[found.key] = found if is_new else None
            if not metadata.get("continue"):
                return str(metadata["resourceVersion"])
            query["continue"] = metadata["continue"]

    async def _watch(self, version: str) -> str:
        pace, clock = self._pace, asyncio.get_running_loop().time
        query = {
            **dict(self._kind.selector),
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": pace.watch_s,
        }
        earliest_next = clock() + pace.first_retry_s
        stream = self._api.stream(self._kind.path(), query, pace.watch_s + pace.grace_s, self._form)
        async with aclosing(stream) as events:
            async for event in events:
                manifest = event["object"]
                if event["type"] == "ERROR":
                    raise ApiError.of(manifest.get("code", 500), manifest)
                version, self._retry_s = manifest["metadata"]["resourceVersion"], pace.first_retry_s
                if event["type"] != "BOOKMARK":
                    found = self._kind.read(manifest)
                    is_gone = event["type"] == "DELETED"
                    self._deliver(found.key, None if is_gone else found, is_listed=False)
        # Something in between may end every watch at once.
        await asyncio.sleep(earliest_next - clock())
        return version

    def _deliver(self, key: Key, found: Object | None, *, is_listed: bool) -> None:
        if found:
            self._versions[key] = found.version
        else:
            self._versions.pop(key, None)
        self._listener.changed(key, found, is_listed=is_listed)
