import base64
import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from e2e.harness.manifests import ingress, manifest, nginx
from fairkeel.cli.check import check

EXAMPLE = Path(__file__).parents[2] / "conf/examples/kubernetes/ingress-nginx.yaml"
CONFIG = "version: 1\nroutes: [{backend: api}]\nbackends: {api: {endpoints: [a:1]}}\n"
SNIPPET = nginx(configuration_snippet="deny all;")


def run(manifests, *arguments):
    return CliRunner().invoke(check, ["-", *arguments], input=yaml.safe_dump_all(manifests))


@pytest.mark.parametrize(
    ("one", "status", "strict"),
    [
        (ingress("works", {"a.test/": "web"}), 0, 0),
        (ingress("differs", {"a.test/abc/": "web"}), 0, 1),
        (ingress("closed", {"a.test/": "web"}, annotations=SNIPPET), 1, 1),
        (ingress("invalid", {"a.test/": "web"}, retry_attempts=2), 1, 1),
    ],
)
def test_the_exit_status_says_whether_all_can_be_served(one, status, strict) -> None:
    name, result = one["metadata"]["name"], run([one])
    assert f"<stdin>:1: Ingress team-a/{name}: {name}" in result.stdout
    assert (result.exit_code, run([one], "--strict").exit_code) == (status, strict)


def test_json_places_each_finding_and_keeps_configuration_files_apart(tmp_path) -> None:
    (tmp_path / "config.yaml").write_text(CONFIG)
    (tmp_path / "empty.yaml").write_text("# Source: chart/templates/off.yaml\n")
    result = CliRunner().invoke(check, ["--json", str(EXAMPLE), *map(str, tmp_path.iterdir())])
    report = json.loads(result.stdout)
    objects = {it["name"]: it for it in report["manifests"]["objects"]}
    assert (result.exit_code, report["ok"]) == (1, False)
    assert [it["ok"] for it in report["files"]] == [True]
    assert (objects["admin"]["status"], objects["blog"]["status"]) == ("differs", "closed")
    lines = EXAMPLE.read_text().splitlines()
    assert "snippet:" in lines[objects["blog"]["findings"][0]["line"] - 1]
    assert any("path: /admin" in lines[it["line"] - 1] for it in objects["admin"]["findings"])


def test_options_for_manifests_are_refused_for_a_configuration_file() -> None:
    result = CliRunner().invoke(check, ["--strict", "-"], input=CONFIG)
    assert result.exit_code == 2
    assert "--strict is for Kubernetes manifests only" in result.stderr


def test_a_large_cluster_gets_a_short_report_that_names_every_failure() -> None:
    cluster = [ingress(f"plain-{n}", {f"{n}.a.test/": "web"}) for n in range(100)]
    cluster += [ingress(f"slash-{n}", {f"{n}.b.test/{n}/": "web"}) for n in range(100)]
    cluster += [
        ingress(f"shut-{n}", {f"{n}.c.test/": "web"}, annotations=SNIPPET) for n in range(12)
    ]
    text = run(cluster).stdout
    assert len(text.splitlines()) < 60
    assert (text.count("301;"), text.count("plain-")) == (1, 0)
    assert all(f"team-a/shut-{n}: closed" in text for n in range(12))
    assert text.endswith("212 Ingresses: 100 as before, 100 with differences, 12 closed\n")
    full = run(cluster, "--verbose").stdout
    assert (full.count("301;"), full.count("plain-")) == (100, 100)


def test_users_text_cannot_drive_the_terminal() -> None:
    nasty = "\x1b]0;x\x07\x9b2J\r\u202e"
    annotations = nginx(**{f"a{nasty}": nasty, "app_root": nasty, "canary_by_cookie": nasty})
    one = ingress("web", {f"a.test/{nasty}/": nasty, f"{nasty}/": "b"}, annotations=annotations)
    result = run([one, ingress(nasty), ingress("other", default="web", of=f"alb-{nasty}")])
    assert "\\x9b2J" in result.stdout
    assert all(line.isprintable() for line in result.output.split("\n"))


@pytest.mark.parametrize("arguments", [["--verbose"], ["--json"]])
@pytest.mark.parametrize("password", ["hunter2", 90210777, "bob:hunter2", ["hunter2"]])
def test_a_secrets_data_is_never_printed(arguments, password) -> None:
    texts = dict.fromkeys(("auth", "ca.crt", "tls.crt", "tls.key"), password)
    secret = manifest("v1", "Secret", "it", "team-a", type="kubernetes.io/tls", stringData=texts)
    annotations = nginx(auth_type="basic", auth_secret="it", auth_tls_secret="team-a/it")
    one = ingress("web", {"a.test/": "web"}, tls={"it": []}, annotations=annotations)
    result = run([secret, one], *arguments)
    assert result.exit_code == 1
    assert "web" in result.stdout
    for text in ("hunter2", "90210777", base64.b64encode(str(password).encode()).decode()):
        assert text not in result.output
