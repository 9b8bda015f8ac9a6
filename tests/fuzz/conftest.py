import json
import subprocess
from pathlib import Path

import pytest

from fairkeel.model.snapshot import render


class Lua:
    """Calls the functions of proxy_side.lua."""

    def __init__(self, process):
        self._process = process

    def __call__(self, *call):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        assert answer["ok"], answer["result"]
        return answer.get("result")

    def faults_of(self, config):
        snapshot = render(config)
        return self("faults", snapshot.parts, snapshot.digest)


@pytest.fixture(scope="session")
def lua():
    with subprocess.Popen(
        ["luajit", "tests/fuzz/proxy_side.lua"],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="surrogateescape",
    ) as process:
        yield Lua(process)
