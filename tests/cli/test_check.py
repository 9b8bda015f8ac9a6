import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairkeel.cli.check import check

GOOD = "version: 1\nroutes: [{backend: api}]\nbackends: {api: {endpoints: [a:1, b:1]}}\n"


@pytest.fixture(autouse=True)
def files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("good.yaml").write_text(GOOD)
    Path("bad.yaml").write_text(GOOD + "default: {}\n")


def test_every_file_is_reported_and_any_error_fails() -> None:
    result = CliRunner().invoke(check, ["bad.yaml", "none.yaml", "good.yaml"])
    assert result.exit_code == 1
    assert result.stdout == "good.yaml: OK (1 route, 1 backend, 2 endpoints)\n"
    assert result.stderr.splitlines() == [
        'bad.yaml:4: error: default: unknown field; did you mean "defaults"?',
        "none.yaml: error: cannot read the file: No such file or directory",
    ]


def test_warnings_alone_pass_and_a_dash_reads_standard_input() -> None:
    result = CliRunner().invoke(check, ["-"], input=GOOD.replace("b:1", "a:1"))
    assert result.exit_code == 0
    assert result.stderr.startswith("<stdin>:3: warning: backends.api.endpoints[1]: ")
    assert result.stdout == "<stdin>: OK (1 route, 1 backend, 1 endpoint, 1 warning)\n"


def test_json_carries_the_whole_result() -> None:
    result = CliRunner().invoke(check, ["--json", "good.yaml", "bad.yaml"])
    report = json.loads(result.stdout)
    good, bad = report["files"]
    assert (result.exit_code, result.stderr, report["ok"]) == (1, "", False)
    assert (good["ok"], good["endpoints"], good["problems"]) == (True, 2, [])
    assert bad["problems"] == [
        {
            "severity": "error",
            "source": "bad.yaml",
            "line": 4,
            "field": "default",
            "message": 'unknown field; did you mean "defaults"?',
        }
    ]
