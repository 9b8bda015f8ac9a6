"""Writes status and Events, from queues of its own, so that a slow write holds up no change."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from datetime import UTC, datetime
from typing import NamedTuple

from fairkeel.reconcile.queue import Queue
from fairkeel.sources.kubernetes import reports
from fairkeel.sources.kubernetes.api import Api, ApiError
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.objects import Custom, Ingress, Key, Manifest, Service
from fairkeel.sources.kubernetes.options import Options
from fairkeel.sources.kubernetes.translation import Translation

SWEEP, CHANGE = range(2)
WRITERS = 2  # for each queue
PAUSE_S = 0.04  # after each write
# Objects that are applied together arrive one by one. This also bounds an object's rate of writes.
STATUS_DELAY_S, EVENT_DELAY_S = 0.2, 1.0
REPEAT_S = 1500.0  # Events last an hour
ROLE_POLL_S = 0.25
COMPLAIN_EVERY_S = 60.0

_WITH_STATUS = ("Ingress", "FlowPolicy", "Budget")

log = logging.getLogger(__name__)


class _Sent(NamedTuple):
    at: float
    times: int


class Feedback:
    def __init__(self, api: Api, options: Options, translation: Translation) -> None:
        self._api = api
        self._options = options
        self._translation = translation
        self._statuses: Queue[Key] = Queue()
        self._events: Queue[Key] = Queue()
        self._sent: dict[Key, dict[str, _Sent]] = {}  # by the Event's name
        self._addresses = options.publish_addresses
        self._is_on_duty = False
        self._complain_at = 0.0

    def review(self, keys: Collection[Key], priority: int = CHANGE) -> None:
        """These objects, or what there is to say of them, may have changed."""
        translation = self._translation
        if self._options.publish_service in keys:
            service = translation.get(self._options.publish_service, Service)
            addresses = self._options.publish_addresses + (service.addresses if service else ())
            if addresses != self._addresses:
                self._addresses = addresses
                self.review([it for it in translation.objects if it.kind == "Ingress"], SWEEP)
        for key in keys:
            if key not in translation.objects:
                self._sent.pop(key, None)
            elif self._is_on_duty:
                if key.kind in _WITH_STATUS:
                    self._statuses.add(key, priority, delay_s=STATUS_DELAY_S)
                if translation.notebook.about(key):
                    self._events.add(key, priority, delay_s=EVENT_DELAY_S)

    async def run(self, is_publisher: Callable[[], bool]) -> None:
        jobs = ((self._statuses, self._write_status), (self._events, self._write_events)) * WRITERS
        await asyncio.gather(self._follow_role(is_publisher), *(self._work(*job) for job in jobs))

    async def _follow_role(self, is_publisher: Callable[[], bool]) -> None:
        while True:
            was_on_duty, self._is_on_duty = self._is_on_duty, is_publisher()
            if self._is_on_duty and not was_on_duty:
                self.review(self._translation.objects, SWEEP)
            await asyncio.sleep(ROLE_POLL_S)

    async def _work(self, queue: Queue[Key], write: Callable[[Key], Awaitable[None]]) -> None:
        while True:
            key = await queue.get()
            try:
                if self._is_on_duty:
                    await write(key)
            except ApiError as error:
                if time.monotonic() >= self._complain_at:
                    self._complain_at = time.monotonic() + COMPLAIN_EVERY_S
                    log.warning("cannot report on %s (%s); trying again", key, error)
                queue.retry(key)
            else:
                queue.done(key)
            await asyncio.sleep(0)

    async def _write_status(self, key: Key) -> None:
        translation = self._translation
        subject, status = translation.objects.get(key), None
        if isinstance(subject, Ingress):
            addresses = self._addresses if translation.ingresses.is_ours(key) else ()
            status = reports.ingress_status(subject, addresses, self._options.manager)
        elif isinstance(subject, Custom):
            status = reports.custom_status(subject, translation.notebook.about(key), _now())
        if subject and status:
            path = f"{KINDS[key.kind].path(key.namespace)}/{key.name}/status"
            body = {"metadata": {"resourceVersion": subject.version}, "status": status}
            # Either way the watch is about to bring a newer version.
            await self._write("PATCH", path, body, tolerated=(404, 409))

    async def _write_events(self, key: Key) -> None:
        subject, notes = self._translation.objects.get(key), self._translation.notebook.about(key)
        now, known = time.monotonic(), self._sent.pop(key, {})
        if not subject:
            return
        # Those that no longer apply are remembered too, so that one that flaps is not repeated.
        recent = {name: it for name, it in known.items() if now - it.at < REPEAT_S}
        if notes or recent:
            self._sent[key] = recent
            self._events.add(key, SWEEP, delay_s=REPEAT_S)
        for event in reports.events(subject, notes, _now()):
            if (name := event["metadata"]["name"]) not in recent:
                times = known[name].times + 1 if name in known else None
                recent[name] = _Sent(now, await self._write_event(event, times))

    async def _write_event(self, event: Manifest, times: int | None) -> int:
        """Returns its count. One that another control plane made keeps that at first."""
        path = "/api/v1/namespaces/{namespace}/events".format(**event["metadata"])
        if await self._write("POST", path, event, tolerated=(409,)):
            return 1
        patch = {"lastTimestamp": event["lastTimestamp"]} | ({"count": times} if times else {})
        stored = await self._write("PATCH", f"{path}/{event['metadata']['name']}", patch)
        return int(stored.get("count", 1))

    async def _write(
        self, method: str, path: str, body: Manifest, tolerated: Collection[int] = ()
    ) -> Manifest:
        """Empty after a tolerated refusal."""
        try:
            return await self._api.call(method, path, {"fieldManager": self._options.manager}, body)
        except ApiError as error:
            if error.status not in tolerated:
                raise
            return {}
        finally:
            await asyncio.sleep(PAUSE_S)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
