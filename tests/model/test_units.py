import pytest

from fairkeel.model.units import parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0s", 0),
        ("250ms", 0.25),
        ("1.5s", 1.5),
        ("2m", 120),
        ("1.1m", 66),
        ("1m30s", 90),
        ("1m5ms", 60.005),
        ("1h", 3600),
        ("2d", 172_800),
    ],
)
def test_a_duration_is_read_as_seconds(text: str, seconds: float) -> None:
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "s", "-1s", "5 s", "5M", "30s1m", "1,5s", "5s\n", "9" * 400])
def test_a_malformed_duration_is_refused_with_examples(text: str) -> None:
    with pytest.raises(ValueError, match=r"not a duration.*250ms"):
        parse_duration(text)


def test_a_bare_number_is_said_to_lack_a_unit() -> None:
    with pytest.raises(ValueError, match='no unit; write "5s"'):
        parse_duration("5")


@pytest.mark.parametrize(
    ("text", "size"), [("0", 0), ("512", 512), ("32k", 32_768), ("64M", 2**26), ("1g", 2**30)]
)
def test_a_size_is_read_as_bytes(text: str, size: int) -> None:
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "k", "-1", "1.5m", "32kb"])
def test_a_malformed_size_is_refused(text: str) -> None:
    with pytest.raises(ValueError, match="not a size"):
        parse_size(text)
