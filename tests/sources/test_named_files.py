import asyncio
import json
import os
from contextlib import aclosing

import pytest

from fairkeel.sources import named_files
from fairkeel.sources.file import load
from fairkeel.sources.watch import watch


@pytest.fixture
def write(tmp_path):
    def write(*names):
        routes = [
            {"path": f"/{index}", "backend": "api", "basicAuth": {"usersFile": name}}
            for index, name in enumerate(names)
        ]
        backends = {"api": {"endpoints": ["10.0.0.1:80"]}}
        path = tmp_path / "f.yaml"
        path.write_text(json.dumps({"version": 1, "routes": routes, "backends": backends}))
        return path

    return write


def users(loaded):
    routes = loaded.config.routes if loaded.config else ()
    return [name for it in routes for name in json.loads(it.filters[0].text)["spec"]["users"]]


def test_a_file_is_found_beside_the_configuration_as_editors_save_it(tmp_path, write):
    encodings = "utf-8", "utf-8-sig", "utf-16"
    for encoding in encodings:
        (tmp_path / encoding).write_text("zoë:{PLAIN}x\r\n", encoding)
    assert users(load(write(*encodings))) == ["zoë"] * 3


def test_a_file_that_gives_no_users_is_an_error(tmp_path, write):
    os.mkfifo(tmp_path / "pipe")
    for name, content in {"empty": b"", "latin": b"\xeb", "huge": b"#" * (2 << 20)}.items():
        (tmp_path / name).write_bytes(content)

    loaded = load(write("missing", "missing", ".", "pipe", "latin", "huge", "empty"))

    assert loaded.config is None
    assert [it.message.partition(";")[0] for it in loaded.problems] == [
        *[f"cannot read {tmp_path}/missing: No such file or directory"] * 2,
        f"cannot read {tmp_path}: Is a directory",
        f"{tmp_path}/pipe is a pipe, not a file",
        f"{tmp_path}/latin is not UTF-8 text",
        f"{tmp_path}/huge is larger than 1 MiB",
        "has no users",
    ]


def test_copies_of_a_large_file_are_bounded(tmp_path, write):
    (tmp_path / "users").write_text("ann:{PLAIN}x\n" + "#" * 1_000_000)
    assert 'name a shared one in "defaults"' in load(write(*["users"] * 70)).problems[0].message


def test_a_file_that_grows_while_it_is_read_is_read_again(tmp_path, write, monkeypatch):
    (file := tmp_path / "users").write_text("ann:{PLAIN}x\n")
    rest, read_start = ["bob:{PLAIN}x\n"], named_files.read_start

    def read_and_grow(*arguments):
        content = read_start(*arguments)
        if rest:
            file.write_text(file.read_text() + rest.pop())
        return content

    monkeypatch.setattr(named_files, "read_start", read_and_grow)
    assert users(load(write("users"))) == ["ann", "bob"]


async def test_a_file_is_followed_as_it_appears_changes_and_goes(tmp_path, write):
    (tmp_path / "secrets").mkdir()
    path, file = write("secrets/users"), tmp_path / "secrets/users"
    async with aclosing(watch(path, load(path))) as changes, asyncio.timeout(30):
        for names in (["ann"], ["ann", "bob"], [], ["eve"]):
            if names:
                file.write_text("".join(f"{name}:{{PLAIN}}x\n" for name in names))
            else:
                file.unlink()
            assert users(await anext(changes)) == names
