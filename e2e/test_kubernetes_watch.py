"""Lists and watches, against a real API server whose connections and history are cut short."""

import asyncio
import contextlib
import shutil

import pytest

from e2e.harness.manifests import manifest, service
from e2e.harness.waiting import settles, until
from fairkeel.sources.kubernetes.api import Api, ApiError
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.watch import Pace, Watcher

BRISK = Pace(page=2, watch_s=1, grace_s=2, first_retry_s=0.05, longest_retry_s=0.2)


class Spy(Api):
    """Is also the listener. It can hold back the next watch."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.objects, self.changes, self.faults, self.refusals, self.watches = {}, [], [], [], []
        self.lists, self.is_held, self.may_watch = 0, False, asyncio.Event()
        self.may_watch.set()

    def changed(self, key, found, *, is_listed):
        self.changes.append(key.name)
        self.objects[key.name] = found

    def standing(self, kind, fault):
        self.lists += fault is None
        self.faults += [fault] if fault else []

    def names(self):
        return {name for name, it in self.objects.items() if it and it.key.namespace != "default"}

    async def stream(self, path, query, *more):
        self.is_held = not self.may_watch.is_set()
        await self.may_watch.wait()
        self.watches.append(query["resourceVersion"])
        try:
            async with contextlib.aclosing(super().stream(path, query, *more)) as events:
                async for event in events:
                    self.refusals += [event["object"]["code"]] if event["type"] == "ERROR" else []
                    yield event
        except ApiError as error:
            self.refusals.append(error.status)
            raise


@pytest.fixture
async def follow(stage):
    async with contextlib.AsyncExitStack() as stack:

        async def follow(*arguments, kind="Service"):
            spy = Spy(*arguments or [{"KUBECONFIG": str(stage.cluster.kubeconfig())}])
            await stack.enter_async_context(contextlib.aclosing(spy))
            await spy.open()
            task = asyncio.create_task(Watcher(spy, KINDS[kind], spy, BRISK).run())
            stack.push_async_callback(asyncio.wait, [task])
            stack.callback(task.cancel)
            return spy

        yield follow


class Relay:
    """Passes connections on to a port until `mute`, after which those stay open and silent."""

    async def start(self, port):
        self._target, self._writers, self._muted = port, [], set()
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def _accept(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
        self._writers += [writer, far_writer]
        await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with contextlib.suppress(OSError):
            while (data := await reader.read(65536)) and writer not in self._muted:
                writer.write(data)

    def mute(self):
        self._muted.update(self._writers)

    async def close(self):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.sleep(0)


async def test_a_list_is_read_in_pages_and_an_ended_watch_resumes_with_no_new_list(stage, follow):
    await stage.apply(*map(service, "abcde"))
    spy = await follow()
    await settles(spy.names, set("abcde"))
    spy.faults.clear()
    lists, watches = spy.lists, len(spy.watches)

    await until(lambda: len(spy.watches) > watches + 1)
    await stage.api.delete(service("a"))
    last = await stage.apply(service("f"))

    await settles(spy.names, set("bcdef"))
    await until(lambda: int(spy.watches[-1]) >= int(last["metadata"]["resourceVersion"]))
    assert spy.lists == lists + len(spy.faults)
    assert sorted(name for name in spy.changes if name != "kubernetes") == list("aabcdef")


async def test_an_expired_watch_is_made_up_for_by_a_list_of_what_changed(stage, follow):
    await stage.apply(*map(service, ("kept", "edited", "gone")))
    spy = await follow()
    await until(lambda: spy.lists)
    spy.may_watch.clear()
    await until(lambda: spy.is_held)
    spy.changes.clear()

    await stage.api.delete(service("gone"))
    await stage.apply(service("edited", ports=[{"port": 81}]), service("new"))
    stage.cluster.server.kill()  # It remembers no history from before its start.
    await stage.cluster.up()
    spy.may_watch.set()

    await settles(spy.names, {"kept", "edited", "new"})
    assert 410 in spy.refusals
    assert sorted(spy.changes) == ["edited", "gone", "new"]


async def test_a_silent_connection_is_replaced(stage, lab, follow):
    relay = lab.keep(await Relay().start(stage.cluster.port))
    kubeconfig = stage.cluster.kubeconfig(url=f"https://127.0.0.1:{relay.port}")
    spy = await follow({"KUBECONFIG": str(kubeconfig)})
    await stage.apply(service("before"))
    await settles(spy.names, {"before"})

    relay.mute()
    await stage.apply(service("after"))

    await settles(spy.names, {"before", "after"}, timeout=60)
    assert "timed out" in spy.faults[0]


async def test_a_pods_token_is_read_again_and_only_tls_secrets_are_fetched(stage, lab, follow):
    account, data = lab.subfolder("account"), {"tls.crt": "", "tls.key": ""}
    shutil.copy(stage.cluster.ca_file, account / "ca.crt")
    (account / "token").write_text("expired")
    await stage.apply(
        manifest("v1", "Secret", "opaque", "team-a", data=data),
        manifest("v1", "Secret", "tls", "team-a", data=data, type="kubernetes.io/tls"),
    )
    place = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": stage.cluster.port}
    spy = await follow(place, account, kind="Secret")
    assert (await until(lambda: spy.faults))[0].startswith("401")

    (account / "token").write_text(stage.cluster.controller_token + "\n")

    await settles(spy.names, {"tls"})
