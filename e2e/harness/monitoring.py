"""The files in conf/monitoring, and promtool."""

import json
import re
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "conf" / "monitoring"


def promtool(*words, text=None):
    done = subprocess.run(["promtool", *words], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def read_yaml(path):
    return YAML(typ="safe").load(path)


def rules():
    return [it for group in read_yaml(FOLDER / "alerts.yaml")["groups"] for it in group["rules"]]


def queries():
    """Each as Prometheus gets it, with the labels that its user reads from the answer."""
    for rule in rules():
        yield rule["expr"], re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"])
    for trigger in read_yaml(FOLDER / "autoscaling.yaml")["spec"]["triggers"]:
        yield trigger["metadata"]["query"], []

    dashboard = json.loads((FOLDER / "dashboard.json").read_text())
    variables = dashboard["templating"]["list"]
    values = {"__rate_interval": "1m", "__range": "30m"}
    for it in variables:
        if "current" in it:
            values[it["name"]] = it.get("allValue") or it["current"]["value"]

    def filled(text):
        return re.sub(r"\$(\w+)", lambda it: values[it[1]], text)

    for it in variables:
        if it["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", it["query"]).groups()
            yield filled(selector), [label]
    for panel in dashboard["panels"]:
        for it in panel.get("targets", ()):
            yield filled(it["expr"]), re.findall(r"{{(\w+)}}", it.get("legendFormat", ""))
