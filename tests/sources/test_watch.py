import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from fairkeel.sources import watch as watching
from fairkeel.sources.file import Loaded, load, parse
from fairkeel.sources.watch import watch

Results = asyncio.Queue[Loaded]


def write(path: Path, port: int) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"version: 1\nroutes: [{{backend: a}}]\nbackends: {{a: {{endpoints: [a:{port}]}}}}\n"
    )
    return path


@asynccontextmanager
async def watched(path: Path) -> AsyncIterator[Results]:
    """Watch a file that holds port 1, and return once that has been seen."""
    results: Results = asyncio.Queue()

    async def collect() -> None:
        async with aclosing(watch(path, Loaded(None, ()))) as changes:
            async for result in changes:
                results.put_nowait(result)

    async with asyncio.timeout(20), asyncio.TaskGroup() as tasks:
        task = tasks.create_task(collect())
        assert await next_port(results) == 1
        yield results
        task.cancel()


async def next_port(results: Results) -> int | None:
    config = (await results.get()).config
    return None if config is None else config.backends["a"].endpoints[0].port


@pytest.fixture
def events_only(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(watching, "_BACKSTOP_MS", 600_000)


def rename_over(path: Path, port: int) -> None:
    write(path.with_suffix(".new"), port).replace(path)


def delete_then_create(path: Path, port: int) -> None:
    path.unlink()
    write(path, port)


def replace_folder(path: Path, port: int) -> None:
    path.parent.rename(path.parent.with_name(f"old{port}"))
    write(path, port)


@pytest.mark.usefixtures("events_only")
@pytest.mark.parametrize("save", [write, rename_over, delete_then_create, replace_folder])
async def test_each_way_of_saving_is_seen_without_polling(
    tmp_path: Path, save: Callable[[Path, int], object]
) -> None:
    path = write(tmp_path / "etc" / "f.yaml", 1)
    async with watched(path) as results:
        for port in (2, 3):
            save(path, port)
            assert await next_port(results) == port


@pytest.mark.usefixtures("events_only")
async def test_a_configmap_swap_and_an_edit_of_its_new_target_are_seen(tmp_path: Path) -> None:
    def swap(port: int) -> None:
        write(tmp_path / f"..v{port}" / "f.yaml", port)
        (tmp_path / "..tmp").symlink_to(f"..v{port}")
        (tmp_path / "..tmp").replace(tmp_path / "..data")

    swap(1)
    (tmp_path / "f.yaml").symlink_to("..data/f.yaml")
    async with watched(tmp_path / "f.yaml") as results:
        swap(2)
        assert await next_port(results) == 2
        write(tmp_path / "..v2" / "f.yaml", 3)
        assert await next_port(results) == 3


async def test_a_write_that_raises_no_event_in_the_folder_is_seen(tmp_path: Path) -> None:
    # A hard link from elsewhere behaves as a bind mount does.
    outside = write(tmp_path / "outside" / "f.yaml", 1)
    os.link(outside, tmp_path / "f.yaml")
    async with watched(tmp_path / "f.yaml") as results:
        write(outside, 2)
        assert await next_port(results) == 2


async def test_a_missing_folder_is_an_error_until_it_returns(tmp_path: Path) -> None:
    path = write(tmp_path / "etc" / "f.yaml", 1)
    async with watched(path) as results:
        path.unlink()
        path.parent.rmdir()
        assert await next_port(results) is None
        write(path, 2)
        assert await next_port(results) == 2


async def test_a_change_before_the_watch_starts_is_not_lost(tmp_path: Path) -> None:
    path = write(tmp_path / "f.yaml", 1)
    since = load(path)
    write(path, 2)
    async with asyncio.timeout(20), aclosing(watch(path, since)) as changes:
        assert await anext(changes) == load(path)


async def test_a_busy_neighbour_neither_blocks_a_change_nor_causes_parsing(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    parsed = []

    def counting_parse(content: bytes, source: str) -> Loaded:
        parsed.append(content)
        return parse(content, source)

    async def chatter() -> None:
        while True:
            (tmp_path / "access.log").write_text("GET /\n")
            await asyncio.sleep(0.002)

    monkeypatch.setattr(watching, "parse", counting_parse)
    path = write(tmp_path / "f.yaml", 1)
    noise = asyncio.create_task(chatter())
    async with watched(path) as results:
        for port in (2, 3):
            write(path, port)
            assert await next_port(results) == port
    noise.cancel()
    assert len(parsed) == 3


async def test_a_file_that_is_forever_being_replaced_is_still_read(tmp_path: Path) -> None:
    async def churn() -> None:
        while True:
            rename_over(path, 2)
            await asyncio.sleep(0.005)

    path = write(tmp_path / "f.yaml", 1)
    async with watched(path) as results:
        task = asyncio.create_task(churn())
        assert await next_port(results) == 2
        task.cancel()
