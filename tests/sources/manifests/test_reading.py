import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.manifests import documents
from fairkeel.sources.manifests.inventory import Inventory

SHOP = """\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "on"
    owner: "Zoë 🙂"
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: web, port: {number: 80}}
"""
OBJECT = yaml.safe_load(SHOP)
BARE = {name: OBJECT[name] for name in ("metadata", "spec")}
LIST = {"apiVersion": "v1", "items": [OBJECT], "kind": "List"}
KEY = Key("Ingress", "default", "shop")


def read(content):
    inventory = Inventory("default")
    inventory.add("in", content if isinstance(content, bytes) else content.encode())
    return list(inventory.each("Ingress")), [str(it) for it in inventory.problems]


FORMS = {
    "a list": yaml.safe_dump(LIST),
    "JSON with tabs": json.dumps(LIST, indent="\t", ensure_ascii=False),
    "JSON on one line, with escapes": json.dumps(LIST, separators=(",", ":")),
    "a bare JSON list": json.dumps([OBJECT]),
    "a typed list": json.dumps(
        {"kind": "IngressList", "apiVersion": "networking.k8s.io/v1", "items": [BARE]}
    ),
    "Helm's output": "Pulled: r/shop:1\nDigest: sha256:0\n---\n# Source: a.yaml\n---\n"
    f"apiVersion: serving.knative.dev/v1\nkind: Service\n---\n{SHOP}  tls:\n---\n",
    "CRLF and a BOM": SHOP.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": SHOP.replace("\n", "\r\n").encode("utf-16"),
    "a merge": SHOP.replace("  name: shop", "  labels: &it {name: shop}\n  <<: *it"),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_is_known_for_a_manifest_and_gives_the_same_ingress(content) -> None:
    [found], problems = read(content)
    assert documents.is_manifest(content if isinstance(content, bytes) else content.encode())
    assert (found.key, found.manifest["spec"], problems) == (KEY, OBJECT["spec"], [])
    assert found.manifest["metadata"]["annotations"] == OBJECT["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("content", "sign"),
    [
        ("version: 1\nroutes: [{requestHeaders: {kind: a, apiVersion: b}}]", False),
        ("apiVersion: 1\nroutes: []", False),
        ('{"backends": {"a": {"endpoints": [::1]}}}', False),
        ("# nothing\n", None),
        ("{{- if .Values.on }}\napiVersion: v1\n", True),
    ],
)
def test_a_configuration_file_is_not_taken_for_a_manifest(content, sign) -> None:
    assert documents.is_manifest(content.encode()) is sign


@pytest.mark.parametrize(
    ("spelling", "kind"),
    [("on", "true or false"), ("No", "true or false"), ("060", "a number"), ("1.5", "a number")],
)
def test_an_unquoted_annotation_is_refused_and_then_read_as_if_quoted(spelling, kind) -> None:
    [found], [problem] = read(SHOP.replace('"on"', spelling))
    assert problem.startswith("in:6: error: metadata.annotations")
    assert problem.endswith(f'as {kind}, which the API server refuses; quote it: "{spelling}"')
    assert found.is_refused
    assert spelling in found.manifest["metadata"]["annotations"].values()


@pytest.mark.parametrize("spelling", ["8m", "10.0.0.1", "2024-01-01", "12:30", "!!str 5"])
def test_what_kubernetes_reads_as_text_needs_no_quotes(spelling) -> None:
    assert read(SHOP.replace('"on"', spelling))[1] == []


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("networking.k8s.io/v1", "extensions/v1beta1", 1, "was removed in Kubernetes 1.22"),
        ("networking.k8s.io/v1", "v1", 1, "convert it to networking.k8s.io/v1"),
        ("kind: Ingress", "kind: ingress", 2, 'did you mean "Ingress"?'),
        ("kind: Ingress", "", 1, 'it has no "kind"'),
        ("name: shop", "name: {{ .Release.Name }}", 4, "render it first"),
        ("name: shop", "name: Shop", 3, "must be lower-case"),
        ("  annotations:", '  {{- include "a" . | nindent 2 }}\n  annotations:', 5, "render it"),
        ("shop.example.com", '"{{ .Values.host }}"', 10, "render it first"),
        ('"on"', '"{{ .Values.on }}"', 6, "render it first"),
        ('"on"', "[a]", 6, "must be text"),
        ("shop.example.com", "*.example.com", 10, "quote it"),
        ("    - host", "      host", 9, "must be a list"),
        ("pathType: Prefix", "pathtype: Prefix", 14, 'did you mean "pathType"?'),
        ("pathType: Prefix", "pathType: prefix", 14, "must be Exact, ImplementationSpecific or"),
        ("pathType: Prefix", "", 13, "pathType: this required field is missing"),
        ("number: 80", 'number: "80"', 16, "must be a whole number"),
        ("{number: 80}", "{}", 16, 'needs either "name" or "number"'),
        ("service: {", "serviceName: {", 16, 'has "service.name" in its place'),
        ("  name: shop", "\tname: shop", 4, "has a tab"),
        ("owner", "own\0er", 7, "not UTF-8 text"),
        ("spec:", "kind: Ingress\nspec:", 8, 'put a line with "---" between two objects'),
    ],
)
def test_a_malformed_object_gets_one_message_with_its_line(old, new, line, message) -> None:
    found, [problem] = read(SHOP.replace(old, new))
    assert found == []
    assert problem.startswith(f"in:{line}: error: ")
    assert message in problem


def test_the_later_of_two_versions_counts_and_is_as_old_as_the_first() -> None:
    live = SHOP.replace("  name:", "  creationTimestamp: 2020-01-01T00:00:00Z\n  name:")
    [found], [problem] = read(f"{live}---\n{SHOP.replace('shop.example', 'new.example')}")
    assert found.manifest["spec"]["rules"][0]["host"] == "new.example.com"
    assert found.manifest["metadata"]["creationTimestamp"] == "2020-01-01T00:00:00Z"
    assert problem.startswith("in:19: warning: Ingress default/shop is also at in:1")


def test_each_limit_stops_the_reading(monkeypatch) -> None:
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)
    )
    assert "aliases stand for more than" in read(laughs)[1][0]
    assert "has no anchor before it" in read("a: &a [*a]")[1][0]
    assert "nested more than 100 levels" in read("[" * 101 + "]" * 101)[1][0]
    monkeypatch.setattr(documents, "MAX_VALUES", 10)
    assert "more than 10 keys and values" in read(SHOP)[1][0]
    monkeypatch.setattr(documents, "MAX_BYTES", 1 << 20)
    assert "larger than 1 MiB" in read(b" " * (2 << 20))[1][0]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.integers(0, len(SHOP)),
    st.integers(0, 30),
    st.text("{}[]:-&*!|>'\"#%,? \n\t\\a1", max_size=6),
)
def test_damaged_text_gives_an_ingress_or_says_why_not(start, length, text) -> None:
    start = max(start, SHOP.index("metadata"))  # Another kind is rightly passed over.
    found, problems = read(
        SHOP[:start] + "\n" * (start == SHOP.index("metadata")) + text + SHOP[start + length :]
    )
    assert found or problems
