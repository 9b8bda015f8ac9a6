import pytest

from e2e.harness.manifests import NGINX, ingress, ingress_class, service

WEB, API, REST = service("web"), service("api"), service("rest")
THEIRS = service("web", "team-b")


@pytest.mark.parametrize(
    ("routes", "default", "expected"),
    [
        (
            {"a.test/x/": "web", "Exact a.test/x/": "api"},
            None,
            {"a.test/x": "web.80", "Exact a.test/x/": "api.80"},
        ),
        ({"ImplementationSpecific *.a.test/caf%C3%A9": "web"}, None, {"*.a.test/café": "web.80"}),
        ({"ImplementationSpecific a.test": "web"}, None, {"a.test/": "web.80"}),
        ({}, "rest", {"/": "rest.80"}),
        ({"/": "web"}, "rest", {"/": "web.80"}),
        ({"a.test/": "web"}, "rest", {"a.test/": "web.80", "/": "rest.80"}),
        (
            {"a.test/x": "web", "/y": "api"},
            "rest",
            {"a.test/x": "web.80", "a.test/y": "api.80", "a.test/": "rest.80"}
            | {"/y": "api.80", "/": "rest.80"},
        ),
    ],
)
def test_routes(world, routes, default, expected):
    it = world(WEB, API, REST, ingress("web", routes, default=default))
    assert (it.routes(), it.notes()) == (expected, [])


def test_a_fallback_gives_way_to_younger_rules_and_a_last_resort_to_a_cluster_wide_default(world):
    it = world(WEB, API, REST, ingress("web", {"a.test/x": "web"}, default="web"))
    it.apply(ingress("api", {"a.test/": "api"}), ingress("rest", default="rest"))
    assert it.routes() == {"a.test/x": "web.80", "a.test/": "api.80", "/": "rest.80"}
    assert it.translation.notebook.problems() == ()

    it.apply(ingress("second", default="api"))
    assert it.reasons("second") == ["Conflict"]


def test_the_older_wins_a_path_however_it_is_spelt_and_other_paths_merge(world):
    older = ingress("web", {"a.test/x": "web"}, "team-b")
    it = world(WEB, THEIRS, older, ingress("web", {"a.test/%78/": "web", "a.test/y": "web"}))
    assert it.routes() == {"a.test/x": "team-b.web.80", "a.test/y": "web.80"}
    assert it.said() == (
        "spec.rules[0].http.paths[0].path: the older Ingress team-b/web already has "
        'Prefix "/x" on "a.test"'
    )
    it.delete(older)
    assert (set(it.routes().values()), list(it.config.backends)) == ({"web.80"}, ["team-a.web.80"])
    assert it.notes() == []


def test_of_two_equally_old_the_first_by_name_wins(world):
    pair = [ingress("web", {"/": "web"}, ns) for ns in ("team-b", "team-a")]
    for each in pair:
        each["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
    assert world(WEB, THEIRS, *pair).routes() == {"/": "web.80"}


@pytest.mark.parametrize(
    ("older", "younger", "is_served"),
    [
        ("a.test/x", "a.test/y", False),
        ("*.a.test/x", "b.a.test/y", False),
        ("/x", "/y", False),
        ("b.a.test/x", "*.a.test/y", True),
        ("/x", "a.test/y", True),
    ],
)
def test_exclusive_hosts(world, older, younger, is_served):
    owner = ingress("web", {older: "web"}, "team-b")
    it = world(WEB, THEIRS, owner, ingress("web", {younger: "web"}), exclusive_hosts=True)
    assert (younger in it.routes()) == is_served
    assert it.reasons() == ([] if is_served else ["HostTaken"])

    it.apply(ingress("sibling", {f"{younger}/z": "web"}, "team-b"))
    assert (f"{younger}/z" in it.routes()) != is_served
    it.delete(owner)
    assert younger in it.routes()


def test_with_exclusive_hosts_a_fallback_covers_only_hosts_that_are_named(world):
    it = world(WEB, ingress("web", {"a.test/x": "web"}, default="web"), exclusive_hosts=True)
    assert set(it.routes()) == {"a.test/x", "a.test/"}


LEGACY = "kubernetes.io/ingress.class"


@pytest.mark.parametrize(
    ("classes", "name", "annotation", "is_served"),
    [
        ([], "fairkeel", None, True),
        ([], None, "fairkeel", True),
        ([], None, None, False),
        ([], "fairkeel", "nginx", False),
        ([ingress_class()], None, None, False),
        ([ingress_class(default=True)], None, None, True),
        ([ingress_class(default=True)], "nginx", None, False),
        ([ingress_class("edge", default=True)], None, None, False),
        ([ingress_class("edge")], "edge", None, False),
        ([ingress_class(controller="example.com/other")], "fairkeel", None, False),
    ],
)
def test_classes(world, classes, name, annotation, is_served):
    annotations = {LEGACY: annotation} if annotation else {}
    it = world(ingress("web", {"/": "web"}, of=name, annotations=annotations))
    it.apply(*classes)
    assert bool(it.routes()) == bool(it.notes()) == is_served


@pytest.mark.parametrize("path", ["/a?b", "/100%", "/a\nb", "/a/../b", "/" + "a" * 2048])
def test_a_bad_path_is_left_out_unless_there_is_a_last_good_version(world, path):
    bad = ingress("web", {"a.test/new": "web", f"a.test{path}": "web"})
    it = world(WEB, bad)
    assert (list(it.routes()), it.reasons()) == (["a.test/new"], ["InvalidPath"])

    it.apply(ingress("web", {"a.test/old": "web"}))
    it.apply(bad)
    assert (list(it.routes()), it.reasons()) == (["a.test/old"], ["InvalidPath", "LastGoodVersion"])


def test_a_new_object_of_the_same_name_inherits_no_last_good_version(world):
    it = world(WEB, good := ingress("web", {"/": "web"}))
    it.apply(ingress("web", {"/": "web"}, load_balance="psychic"), without=[good])
    assert (it.routes(), it.addresses("web_closed")) == ({"/": "web_closed"}, [])


@pytest.mark.parametrize(
    ("name", "value", "is_closed"),
    [
        ("auth-url", "https://auth.test", True),
        ("auth-tls-secret", "a/b", True),
        ("whitelist-source-range", "10.0.0.0/8", True),
        ("allowlist-source-range", "0.0.0.0/0", True),
        ("denylist-source-range", "0.0.0.0/0,::/0", True),
        ("configuration-snippet", "deny all;", True),
        ("enable-modsecurity", "true", True),
        ("enable-modsecurity", "false", False),
        ("auth-url", "", False),
        ("rewrite-target", "/", False),
    ],
)
def test_no_foreign_annotation_is_ignored_and_a_protection_closes_at_once(
    world, name, value, is_closed
):
    it = world(WEB, ingress("web", {"a.test/x": "web"}))
    it.apply(ingress("web", {"a.test/x": "web"}, annotations={NGINX + name: value}))
    assert it.routes() == {"a.test/x": "web_closed" if is_closed else "web.80"}
    assert f"{NGINX}{name}: not supported" in it.said()


def test_a_protected_pattern_closes_what_it_starts_with_and_no_other_host(world):
    routes = {"ImplementationSpecific a.test/admin(/|$)(.*)": "web", "a.test/v1.0/.*": "web"}
    it = world(WEB, ingress("web", routes, default="web", annotations={NGINX + "auth-type": "x"}))
    assert it.routes() == dict.fromkeys(["a.test/admin", "a.test/v1.0", "a.test/"], "web_closed")


def test_a_protected_pattern_that_starts_inside_a_segment_closes_the_path_above(world):
    routes = {"ImplementationSpecific a.test/api/v[0-9]+/admin": "web"}
    guarded = ingress("admin", routes, annotations={NGINX + "auth-type": "x"})
    it = world(WEB, ingress("web", {"a.test/": "web"}), guarded)
    assert it.routes() == {
        "a.test/": "web.80",
        "a.test/api": "admin_closed",
        "a.test/api/v": "admin_closed",
    }


@pytest.mark.parametrize(
    ("path", "is_pattern"),
    [("/api(/|$)(.*)", True), ("/v[0-9]", True), ("/a$", True), ("/$metadata/c++/v1.0", False)],
)
def test_a_path_that_looks_like_a_regular_expression_warns(world, path, is_pattern):
    it = world(WEB, ingress("web", {f"ImplementationSpecific a.test{path}": "web"}))
    assert it.routes() == {f"a.test{path}": "web.80"}
    assert ("regular expressions are not supported" in it.said()) == is_pattern


def test_a_default_backend_cannot_multiply_hosts_by_paths_without_bound(world):
    routes = {route: "web" for i in range(40) for route in (f"h{i}.test/x", f"/p{i}")}
    it = world(WEB, ingress("web", routes, default="web"))
    assert (it.routes().keys(), it.reasons()) == (routes.keys(), ["TooLarge"])


def test_a_canary_takes_no_requests_from_a_younger_main(world):
    canary = ingress("api", {"a.test/": "api"}, annotations={NGINX + "canary": "true"})
    it = world(WEB, API, canary, ingress("web", {"a.test/": "web"}))
    assert (it.routes(), it.reasons("api")) == ({"a.test/": "web.80"}, ["UnsupportedAnnotation"])


def test_status_shows_errors_first_and_a_bounded_number_of_problems(world):
    noisy = {NGINX + "enable-cors": "true"}
    it = world(WEB, *(ingress(f"i{n}", {f"/{n}": "web"}, annotations=noisy) for n in range(300)))
    it.apply(ingress("last", default="absent"))
    first, *_, last = problems = it.translation.notebook.problems()
    assert (len(problems), first.source) == (201, "Ingress team-a/last")
    assert "more problems" in last.message
