"""Annotations and ConfigMap keys from the table, through to a proxy; and manifests."""

import json

import click
import pytest
import yaml

from e2e.harness import manifests
from e2e.harness.manifests import NAMESPACE, configmap, ingress, opaque_secret, service
from fairkeel.cli.review_view import review_json, review_text
from fairkeel.sources.kubernetes.annotations import NGINX, OURS
from fairkeel.sources.kubernetes.annotations.table import ANNOTATIONS, KEYS, OUR_ANNOTATIONS
from fairkeel.sources.kubernetes.objects import Key
from fairkeel.sources.manifests.documents import is_manifest
from fairkeel.sources.manifests.review import review_manifests
from tests.fuzz import texts
from tests.fuzz.effort import fuzzed, note
from tests.fuzz.shapes import mutated
from tests.sources.kubernetes.conftest import World

SETTINGS = Key("ConfigMap", NAMESPACE, "nginx")
AROUND = (
    service("web"),
    manifests.endpoint_slice("web", ["10.0.0.1"]),
    opaque_secret("users", {"auth": "ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="}),
    opaque_secret("ca", {"ca.crt": texts.authority()}),
    configmap("headers", {"X-A": "b"}),
)
WORDS = (
    *("true", "false", "on", "off", "0", "1", "5", "100", "301", "404,503", "200 401 5m", "*"),
    *("basic", "cookie", "GET, put", "GRPC", "Lax", "ewma", "/$1", "optional", "auth-map"),
    *("web", "users", "team-a/ca", "team-a/headers", "X-A: b", "deny all;", "error timeout"),
)
# What turns on the rows that others need.
SWITCHES = {
    "auth-type": {"auth-type": "basic", "auth-secret": "users"},
    "auth-url": {"auth-url": "http://auth.test/"},
    "auth-signin": {"auth-url": "http://auth.test/", "auth-signin": "/in"},
    "auth-cache-key": {"auth-url": "http://auth.test/", "auth-cache-key": "$host"},
    "auth-tls-secret": {"auth-tls-secret": "team-a/ca"},
    "affinity": {"affinity": "cookie"},
    "limit-rps": {"limit-rps": "5"},
}
# The filter that stands for each guard, once it is turned on.
GUARDS = {
    "allowlist-source-range": "allow",
    "whitelist-source-range": "allow",
    "denylist-source-range": "deny",
    "auth-type": "basicAuth",
    "auth-url": "externalAuth",
    "auth-cache-key": "externalAuth",
    "auth-signin": "externalAuth",
    "auth-tls-secret": "clientCertificate",
    "limit-rps": "rateLimit",
    "limit-rpm": "rateLimit",
    "limit-connections": "rateLimit",
}
GUARDED = {
    name: GUARDS[switch]
    for name, row in ANNOTATIONS.items()
    if (switch := (*row.needs, name)[0]) in GUARDS
}


def text_for(rng, row):
    """Mostly one that the row takes, or nearly."""
    for _ in range(rng.choice((1, 30, 30))):
        text = rng.choice((rng.choice(WORDS), rng.choice(texts.KINDS)(rng), row.example or "1"))
        if not row.judge(text).fault:
            break
    # The API server holds nothing but UTF-8.
    return texts.perhaps_damaged(rng, text).encode(errors="replace").decode()


def annotated(rng, names):
    annotations = {}
    for name in names:
        for needed in ANNOTATIONS[name].needs[:1]:
            annotations |= SWITCHES.get(needed, {needed: "true"})
    annotations |= {name: text_for(rng, ANNOTATIONS[name]) for name in names}
    return {NGINX + name: text for name, text in annotations.items()}


def some(rng, table, most):
    useful = [name for name, row in table.items() if row.parse]
    return rng.sample(rng.choice((useful, useful, list(table))), rng.randint(0, most))


def any_ingress(rng, name):
    annotations = annotated(rng, some(rng, ANNOTATIONS, 5))
    annotations |= {
        OURS + it: text_for(rng, OUR_ANNOTATIONS[it]) for it in some(rng, OUR_ANNOTATIONS, 1)
    }
    path = rng.choice(("/", texts.path(rng), f"/({texts.pattern(rng)})"))
    kind = rng.choice(("Prefix", "Exact", "ImplementationSpecific"))
    return ingress(name, {f"{kind} a.test{path}": "web"}, annotations=annotations)


@fuzzed(250)
def test_a_proxy_compiles_whatever_annotations_and_settings_come_to(lua, rng):
    data = {key: text_for(rng, KEYS[key]) for key in some(rng, KEYS, 3)}
    objects = [configmap("nginx", data), any_ingress(rng, "web"), any_ingress(rng, "other")]
    note(objects)
    world = World(*AROUND, *objects, configmap=SETTINGS)

    assert lua.faults_of(world.config) == ""
    notes = [*world.notes(), *world.notes("other"), *world.notes("nginx", kind="ConfigMap")]
    assert [it for it in notes if not str(it).isprintable()] == []


def asks_for_none(name, text):
    text = text.strip().lower()
    if name in ("limit-rps", "limit-rpm", "limit-connections") and set(text) == {"0"}:
        return True
    is_blank = not text and GUARDED[name] != "allow"
    return (is_blank and name in GUARDS) or (name, text) == ("auth-tls-verify-client", "off")


@pytest.mark.parametrize("guard", sorted(set(GUARDS.values())))
@fuzzed(40)
def test_a_guard_with_any_value_guards_or_closes(guard, rng):
    name = rng.choice([name for name, it in GUARDED.items() if it == guard])
    annotations = annotated(rng, [name])
    note(annotations)
    world = World(*AROUND, ingress("web", {"a.test/": "web"}, annotations=annotations))

    is_guarded = not {guard, "closed"}.isdisjoint(world.filters("a.test/"))
    assert is_guarded or asks_for_none(name, annotations[NGINX + name])


@fuzzed(150)
def test_damaged_manifests_get_a_review_that_can_be_printed(rng):
    objects = [
        any_ingress(rng, "web"),
        ingress("site", {"a.test/": "web:http"}, default="web", tls={"ca": ["a.test"]}),
        manifests.ingress_class(default=True),
        manifests.external("far", "far.test"),
        manifests.flow_policy("p", seats=4, flowSchemas=[{"name": "s", "fairBy": "ip"}]),
        manifests.budget("wan", limit=10),
        configmap("nginx", {key: text_for(rng, KEYS[key]) for key in some(rng, KEYS, 3)}),
        *AROUND,
    ]
    for index in rng.sample(range(len(objects)), 3):
        objects[index] = mutated(rng, objects[index])
    if rng.random() < 0.5:
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    else:
        objects = json.loads(json.dumps(objects).replace("\\ud", "\\u0"))  # no surrogates
        text = yaml.dump_all(objects, Dumper=yaml.CSafeDumper)
    content = texts.perhaps_damaged(rng, text, 0.3).encode(errors="surrogatepass")
    note(content)

    assert is_manifest(content) in (True, False, None)
    review = review_manifests({"in": content}, configmap=SETTINGS)
    assert review.objects or review.problems
    lines = map(click.unstyle, review_text(review, is_verbose=True))
    assert [it for it in lines if not it.isprintable()] == []
    json.dumps(review_json(review), allow_nan=False)
