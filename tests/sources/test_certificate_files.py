import asyncio
import json
import os
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from e2e.harness.tls import issue
from fairkeel.sources import stamp
from fairkeel.sources.file import load
from fairkeel.sources.pairs import Pair, read_pair
from fairkeel.sources.watch import watch

EXPIRED = {"not_after": datetime(2020, 2, 3, tzinfo=UTC)}


@pytest.fixture
def write(tmp_path):
    def write(*entries):
        """Entry N is on line 5 + N."""
        head = "version: 1\nroutes: []\nbackends: {}\ncertificates:\n"
        path = tmp_path / "f.yaml"
        path.write_text(head + "".join(f"- {json.dumps(entry)}\n" for entry in entries))
        return path

    return write


def messages(loaded):
    return [f"{it.line} {it.severity}: {it.message}" for it in loaded.problems]


def served(loaded):
    """For each host, the name that tells its certificate from the others."""
    return {host: it.names[-1] for host, it in loaded.config.certificates.items()}


def test_listed_hosts_win_then_a_valid_certificate_then_the_first(tmp_path, write):
    old = issue(tmp_path, "old", "a.test", "b.test", "z1.test", **EXPIRED)
    first = issue(tmp_path, "first", "a.test", "b.test", "z2.test")
    second = issue(tmp_path, "second", "a.test")
    listed = issue(tmp_path, "listed", "*.test", "z3.test") | {"hosts": ["B.test", "x.other"]}
    nameless = issue(tmp_path, "nameless", "10.0.0.1")

    loaded = load(write(old, first, second, listed, nameless, nameless | {"default": True}))

    assert served(loaded) == {
        "a.test": "z2.test",
        "b.test": "z3.test",
        "x.other": "z3.test",
        "z1.test": "z1.test",
        "z2.test": "z2.test",
    }
    assert loaded.config.default_certificate.names == ()
    assert messages(loaded) == [
        "5 warning: the certificate expired on 2020-02-03 at 00:00 UTC",
        "7 warning: this is never used: certificates[1] serves a.test",
        "8 warning: the certificate does not name x.other, so clients will reject it there",
        '9 warning: this is never used, as it names no host; add "hosts" or "default: true"',
    ]


def test_files_that_cannot_be_read_cost_only_their_own_certificate(tmp_path, write):
    issue(tmp_path, "a", "a.test")
    os.mkfifo(tmp_path / "pipe")
    keys = "missing", ".", "pipe", "a.key"

    loaded = load(write(*({"cert": "a.crt", "key": key} for key in keys)))

    assert served(loaded) == {"a.test": "a.test"}
    assert messages(loaded) == [
        f"5 warning: cannot read {tmp_path}/missing: No such file or directory; it is not served",
        f"6 warning: cannot read {tmp_path}: Is a directory; it is not served",
        f"7 warning: {tmp_path}/pipe is a pipe, not a file; it is not served",
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"default": True}, "certificates[0] is already the default"),
        ({"hosts": ["10.0.0.1"]}, "is an IP address"),
        ({"hosts": ["*"]}, 'write "default: true"'),
        ({"hosts": "a.test"}, "put it in [...]"),
        ({"key": "a\0b"}, "must be the path of a PEM file"),
    ],
)
def test_a_bad_entry_is_an_error(write, fields, message):
    entry = {"cert": "a", "key": "b"}
    loaded = load(write(entry | {"default": True}, entry | fields))
    (problem,) = loaded.problems
    assert (loaded.config, problem.line) == (None, 6)
    assert message in problem.message


def test_a_key_in_the_wrong_place_is_not_repeated(tmp_path, write):
    path = Path(issue(tmp_path, "a", "a.test")["key"])
    key = path.read_text()
    for loaded in (load(path), load(write(key)), load(write({"cert": "a", "key": key}))):
        assert loaded.config is None
        assert key.splitlines()[1][:6] not in str(loaded.problems)


def test_a_chain_that_is_being_written_is_not_taken(tmp_path, monkeypatch):
    paths = tuple(map(Path, issue(tmp_path, "a", "a.test").values()))
    whole = read_pair(paths, Pair())
    end = "-----END CERTIFICATE-----\n"
    paths[0].write_text(paths[0].read_text().partition(end)[0] + end)

    monkeypatch.setattr(stamp, "QUIET_S", 3600)
    assert read_pair(paths, whole) == whole
    monkeypatch.setattr(stamp, "QUIET_S", 0)
    assert read_pair(paths, whole).certificate.chain.count(end) == 1


async def until(changes, accept):
    async with asyncio.timeout(20):
        async for loaded in changes:
            if accept(loaded):
                return loaded


async def test_the_last_good_pair_outlasts_its_files_and_a_bad_edit(tmp_path, write):
    entry = issue(tmp_path, "a", "a.test")
    first = load(path := write(entry))
    async with aclosing(watch(path, first)) as changes:
        os.unlink(entry["key"])
        kept = await until(changes, lambda it: it.problems)
        assert kept.config == first.config
        assert messages(kept)[0].endswith("the last good certificate is kept")

        path.write_text("[")
        await until(changes, lambda it: not it.config)
        write(entry)
        assert await until(changes, lambda it: it.config) == kept

        issue(tmp_path, "a", "renewed.test")
        renewed = await until(changes, lambda it: not it.problems)
        assert served(renewed) == {"renewed.test": "renewed.test"}


async def test_an_expiry_is_noticed_with_no_change_of_any_file(tmp_path, write):
    expiry = datetime.now(UTC) + timedelta(seconds=2)
    path = write(issue(tmp_path, "a", "a.test", not_after=expiry))
    loaded = load(path)
    async with aclosing(watch(path, loaded)) as changes:
        expired = loaded if loaded.problems else await until(changes, lambda it: it.problems)
    assert "expired on" in messages(expired)[0]
    assert served(expired) == {"a.test": "a.test"}
