import json
import re
from pathlib import Path

from e2e.harness.monitoring import FOLDER, ROOT, promtool, queries, read_yaml, rules

CASES = Path(__file__).with_name("alerts_test.yaml")


def test_each_alert_fires_when_it_should_and_only_then():
    promtool("check", "rules", FOLDER / "alerts.yaml")
    promtool("test", "rules", CASES)

    checks = [it for case in read_yaml(CASES)["tests"] for it in case["alert_rule_test"]]
    assert {it["alertname"] for it in checks if it["exp_alerts"]} == {it["alert"] for it in rules()}


def test_each_alert_points_to_a_section_that_names_it():
    for rule in rules():
        path, anchor = rule["annotations"]["runbook"].split("#")
        sections = re.split(r"^## ", (ROOT / path).read_text(), flags=re.MULTILINE)
        [section] = [it for it in sections if it.lower().startswith(f"{anchor}\n")]
        assert rule["alert"] in section


def test_prometheus_can_parse_every_query(tmp_path):
    records = [{"record": f"q{n}", "expr": query} for n, (query, _) in enumerate(queries())]
    path = tmp_path / "queries.yaml"
    path.write_text(json.dumps({"groups": [{"name": "queries", "rules": records}]}))
    promtool("check", "rules", path)
