import os
from pathlib import Path

import click
import pytest

from fairkeel.cli.demo import demo
from fairkeel.cli.serve import control, proxy, run
from fairkeel.runtime.settings import ProxySettings

COMMANDS = [run, control, proxy, demo]
MANUAL = Path(__file__).parents[2] / "docs" / "commands.md"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FAIRKEEL_")]:
        monkeypatch.delenv(name)


def settings(*flags):
    params = proxy.make_context("proxy", ["--redis", "redis://127.0.0.1", *flags]).params
    del params["redis"]
    return ProxySettings(**params)


def test_defaults():
    found = settings()
    assert [str(it) for it in (*found.listen, found.status)] == [
        "127.0.0.1:8080",
        "127.0.0.1:10254",
    ]
    assert (found.shutdown_delay_s, found.drain_timeout_s, found.count_ttl_s) == (0, 240, 172800)
    assert (found.header_buffer_bytes, found.dict_bytes) == (32 << 10, 64 << 20)
    assert (found.access_log, found.workers, found.state_dir) == ("stdout", None, None)


def test_a_flag_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("FAIRKEEL_DRAIN_TIMEOUT", "5s")
    assert settings().drain_timeout_s == 5
    assert settings("--drain-timeout", "1m").drain_timeout_s == 60


def test_a_variable_holds_several_addresses(monkeypatch):
    monkeypatch.setenv("FAIRKEEL_LISTEN", "0.0.0.0:80, [::]:80 localhost:81")
    assert list(map(str, settings().listen)) == ["0.0.0.0:80", "[::]:80", "127.0.0.1:81"]


@pytest.mark.parametrize("text", ["8080", ":8080", "127.0.0.1:0", "a.example:80", "127.0.0.1:80;"])
def test_a_bad_listen_address(text):
    with pytest.raises(click.BadParameter):
        settings("--listen", text)


def test_a_bad_redis_url_is_not_echoed():
    with pytest.raises(click.BadParameter) as caught:
        settings("--redis", "http://:s3cret@127.0.0.1")
    assert "s3cret" not in caught.value.format_message()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "flags",
    [["--kubernetes"], ["--ingress-class=x"], ["--publish-address=x"]],
)
def test_an_unbuilt_flag_is_refused_before_a_missing_one(command, flags):
    with pytest.raises(click.ClickException, match="is given, but this release has no"):
        command.make_context(command.name, list(flags))


def test_variables_that_ask_for_nothing_pass(monkeypatch):
    expected = settings()
    monkeypatch.setenv("FAIRKEEL_KUBERNETES", "false")
    monkeypatch.setenv("FAIRKEEL_LISTEN_TLS", "")
    monkeypatch.setenv("FAIRKEEL_PORT", "tcp://127.0.0.1:80")
    assert settings() == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_flag(command):
    manual = MANUAL.read_text()
    assert [param.opts[0] for param in command.params if f"`{param.opts[0]}" not in manual] == []
