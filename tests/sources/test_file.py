import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairkeel.model.config import Retry
from fairkeel.sources import yaml_tree
from fairkeel.sources.file import MAX_BYTES, Loaded, load, parse

ROOT = Path(__file__).parents[2]
GOOD = """\
version: 1
routes:
  - {host: a.example, backend: api}
backends:
  api:
    endpoints:
      - 127.0.0.1:9001
"""


def loaded(text: str) -> Loaded:
    return parse(text.encode(), "f.yaml")


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/examples/*.yaml")), ids=lambda p: p.name)
def test_the_examples_have_no_problems(path: Path) -> None:
    assert load(path).problems == ()


def test_the_reference_page_shows_a_valid_file() -> None:
    text = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    assert loaded(re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)[0]).problems == ()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GOOD,
        GOOD.replace("\n", "\r\n"),
        f"%YAML 1.2\n---\n{GOOD}...\n",
        GOOD.replace("\n      - 127.0.0.1:9001", " [127.0.0.1:9001]"),
        json.dumps(
            {
                "backends": {"api": {"endpoints": ["127.0.0.1:9001"]}},
                "routes": [{"backend": "api", "host": "a.example"}],
                "version": 1,
            }
        ),
    ],
)
def test_other_spellings_of_a_file_mean_the_same(text: str) -> None:
    assert loaded(text) == Loaded(loaded(GOOD).config, ())


def test_problems_of_every_kind_come_at_once_in_line_order() -> None:
    result = loaded(
        "version: 1\n"
        "routes:\n"
        "  - host: *.example.com\n"
        "    backend: apo\n"
        "backends:\n"
        "  api:\n"
        "    algoritm: least_connections\n"
        "    endpoints:\n"
        "      - 127.0.0.1\n"
        "      - weight: 2\n"
        "  idle: {endpoints: []}\n"
    )
    assert result.config is None
    assert [(p.line, p.severity, p.field) for p in result.problems] == [
        (3, "error", "routes[0].host"),
        (4, "error", "routes[0].backend"),
        (7, "error", "backends.api.algoritm"),
        (9, "error", "backends.api.endpoints[0]"),
        (10, "error", "backends.api.endpoints[1].address"),
        (11, "warning", "backends.idle"),
    ]
    assert str(result.problems[2]) == (
        'f.yaml:7: error: backends.api.algoritm: unknown field; did you mean "algorithm"?'
    )


@pytest.mark.parametrize(
    ("text", "line", "complaint"),
    [
        ("", None, "empty"),
        ("# soon\n---\n", None, "empty"),
        (GOOD + "version: 1\n", 8, "the first is on line 1"),
        (GOOD + "---\n" + GOOD, 8, "second YAML document"),
        (GOOD + "\t- a:1\n", 8, "tab"),
        (GOOD + "      - [::1]:9001\n", 8, 'quote it: "[::1]:9001"'),
        ("a: {address: ::1}", 1, 'quote it: "::1"'),
        (GOOD.replace("version: ", "version:\u00a0"), 1, "non-breaking space"),
        (GOOD + "      - {address: [::1], port: 1}\n", 8, "quote an IPv6 address"),
        (GOOD + "      - {address: a:1, weight: .nan}\n", 8, "not NaN"),
        (GOOD + "      - {address: a:1, weight: -.inf}\n", 8, "not -Infinity"),
        (GOOD + "      - !env a:1\n", 8, 'tag "!env"'),
        (GOOD + "      - {{ host }}\n", 8, "template"),
        (GOOD + "      - a\0:1\n", 8, "U+0000"),
        (GOOD + '      - "\\UFFFFFFFF"\n', 7, "escape or directive on or after"),
        (GOOD + "     retry: {}\n", 8, "indentation"),
        (GOOD + "    <<: 1\n", 8, "merges a mapping"),
        (GOOD.replace("api}", '"404"}').replace("api", "404"), 5, 'quote it: "404"'),
        ("a: &a [*a]", 1, "no anchor"),
        ("[" * 50, 1, "20 levels"),
        ("a: &a " + "[" * 15 + "]" * 15 + "\nb: [[[[[[[[*a]]]]]]]]", 2, "20 levels"),
        ("a: " + "1" * 5000, 1, "longer than 2,048"),
    ],
)
def test_bad_yaml_gives_one_error_on_its_line(text: str, line: int | None, complaint: str) -> None:
    result = loaded(text)
    (problem,) = result.problems
    assert (result.config, problem.line) == (None, line)
    assert complaint in problem.message


def test_merge_keys_yield_to_own_fields_and_to_earlier_mappings() -> None:
    config = loaded(
        "version: 1\nroutes: []\nbackends:\n"
        "  a: &a {retry: {attempts: 2}, endpoints: [a:1]}\n"
        "  b: &b {retry: {attempts: 5}, timeouts: {read: 1s}, endpoints: []}\n"
        "  c: {endpoints: [c:1], <<: [*a, *b]}\n"
    ).config
    assert config is not None
    merged = config.backends["c"]
    assert (merged.retry, merged.timeouts.read_s, merged.endpoints[0].host) == (Retry(2), 1, "c")


@pytest.mark.parametrize(
    ("seed", "limit"), [("x", yaml_tree.MAX_NODES), ("x" * 2000, yaml_tree.MAX_CHARACTERS)]
)
def test_aliases_count_at_their_expanded_size(seed: str, limit: int) -> None:
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
    (problem,) = loaded(f"a0: &a0 {seed}\n{levels}").problems
    assert f"more than {limit:,}" in problem.message


def test_a_file_that_cannot_be_read_says_why(tmp_path: Path) -> None:
    (tmp_path / "huge").write_bytes(b"#" * (MAX_BYTES + 1))
    (tmp_path / "utf16").write_text(GOOD, encoding="utf-16")
    complaints = {"none": "No such file", ".": "directory", "huge": "4 MiB", "utf16": "as UTF-8"}
    for name, complaint in complaints.items():
        (problem,) = load(tmp_path / name).problems
        assert complaint in problem.message


def test_a_message_stays_one_short_printable_line() -> None:
    (problem,) = loaded(GOOD + f'"\\e[2J\\n\\ud800{"x" * 900}": 1\n').problems
    assert str(problem).isprintable()
    assert len(str(problem)) < 250


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.integers(0, len(GOOD)), st.integers(0, 20), st.text("\n\r\t :-[]{}&*!|>'\"#%?,<a1\\"))
def test_any_damage_gives_a_configuration_or_an_error(start: int, cut: int, junk: str) -> None:
    result = loaded(GOOD[:start] + junk + GOOD[start + cut :])
    assert (result.config is None) == any(p.severity == "error" for p in result.problems)
