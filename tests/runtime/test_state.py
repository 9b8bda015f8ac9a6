import os
import stat
from pathlib import Path

import pytest

from fairkeel.runtime.failure import Failure
from fairkeel.runtime.state import default_state_dir, open_state


def enter(root):
    with open_state(root, worker_uid=os.geteuid()) as state:
        return state


def test_a_new_folder_is_private_and_has_format_1(tmp_path):
    state = enter(tmp_path / "new" / "state")
    assert (state.root / "format").read_text() == "1\n"
    folders = state.root, state.redis, state.proxy
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o700}


def test_another_format_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "format").write_text("2\n")
    with pytest.raises(Failure, match="has format '2', and this release reads format 1"):
        enter(tmp_path)
    assert (tmp_path / "format").read_text() == "2\n"
    assert {path.name for path in tmp_path.iterdir()} == {"format", "lock"}


def test_one_command_at_a_time(tmp_path):
    with open_state(tmp_path, worker_uid=os.geteuid()), pytest.raises(Failure, match="in use"):
        enter(tmp_path)
    enter(tmp_path)


def test_leftovers_go_and_the_snapshot_stays(tmp_path):
    state = enter(tmp_path)
    assert not state.has_saved_snapshot()
    for name in ("stopping", "redis.sock", "saved/snapshot.json"):
        (state.work / name).touch()
    assert enter(tmp_path).has_saved_snapshot()
    assert [path.name for path in state.work.iterdir()] == ["saved"]


def test_a_file_or_a_symlink_in_the_way_is_reported(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "redis").symlink_to("elsewhere")
    for root in (tmp_path / "file", tmp_path):
        with pytest.raises(Failure, match="choose another with --state-dir"):
            enter(root)


@pytest.mark.parametrize(
    ("xdg", "base"), [("/xdg", "/xdg"), ("", "/home/u/.local/state"), ("x", "/home/u/.local/state")]
)
def test_the_default_folder_is_named_after_the_listener(monkeypatch, xdg, base):
    monkeypatch.setenv("HOME", "/home/u")
    monkeypatch.setenv("XDG_STATE_HOME", xdg)
    assert default_state_dir("127.0.0.1:8080") == Path(base, "fairkeel", "127.0.0.1_8080")
