from pathlib import Path

import click
import pytest

from fairkeel.cli import values


def test_durations_and_sizes_include_their_bounds():
    assert [values.duration("1s", "1m")(text) for text in ("1s", "60s")] == [1, 60]
    assert [values.size("1k", "1m")(text) for text in ("1024", "1m")] == [1024, 1 << 20]


@pytest.mark.parametrize("text", ["999ms", "61s"])
def test_a_value_out_of_range_names_the_range(text):
    with pytest.raises(click.BadParameter, match="is not from 1s to 1m"):
        values.duration("1s", "1m")(text)


def test_a_resolver_is_an_ip_address_on_port_53_unless_told():
    assert str(values.parse_resolver("127.0.0.53")) == "127.0.0.53:53"
    assert str(values.parse_resolver("[::1]:5353")) == "[::1]:5353"
    with pytest.raises(ValueError, match="is a name"):
        values.parse_resolver("dns.example")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("-", "stdout"), ("/dev/stdout", "stdout"), ("off", "off"), ("./off", Path("off"))],
)
def test_access_log(text, expected):
    assert values.parse_access_log(text) == expected


def test_an_empty_path_is_not_the_current_folder():
    with pytest.raises(ValueError, match="empty"):
        values.parse_path("")


def test_a_token_loses_its_newline(tmp_path):
    (tmp_path / "token").write_text("s3cret\n")
    assert values.read_token(str(tmp_path / "token")) == "s3cret"


@pytest.mark.parametrize("text", ["", "\n", "s3cret word", "s3creté", "s3cret" * 1000])
def test_a_bad_token_is_refused_and_not_shown(tmp_path, text):
    (tmp_path / "token").write_text(text)
    with pytest.raises(ValueError, match="one word") as caught:
        values.read_token(str(tmp_path / "token"))
    assert "s3cret" not in str(caught.value).replace(str(tmp_path), "")


def test_a_missing_token_file(tmp_path):
    with pytest.raises(ValueError, match=r"cannot read .*No such file"):
        values.read_token(str(tmp_path / "token"))
