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
        ({"*.a.test/caf%C3%A9": "web"}, None, {"*.a.test/café": "web.80"}),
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
    assert (it.routes(), it.config.backends) == ({"/": "closed"}, {})


@pytest.mark.parametrize("is_default", [False, True])
def test_another_class_is_served_but_is_not_ours(world, is_default):
    named, unnamed = ingress("web", {"/1": "web"}, of="nginx"), ingress("b", {"/2": "web"}, of=None)
    it = world(WEB, named, unnamed, ingress("own", {"/3": "web"}), also_serve_classes=("nginx",))
    it.apply(ingress_class("nginx", "k8s.io/ingress-nginx", default=is_default))
    assert set(it.routes()) == {"/1", "/3"} | ({"/2"} if is_default else set())
    assert it.translation.notebook.problems() == ()
    ingresses = [key for key in it.translation.objects if key.kind == "Ingress"]
    assert [key.name for key in ingresses if it.translation.ingresses.is_ours(key)] == ["own"]


def test_a_default_backend_cannot_multiply_hosts_by_paths_without_bound(world):
    routes = {route: "web" for i in range(40) for route in (f"h{i}.test/x", f"/p{i}")}
    it = world(WEB, ingress("web", routes, default="web"))
    assert (it.routes().keys(), it.reasons()) == (routes.keys(), ["TooLarge"])


def test_status_shows_errors_first_and_a_bounded_number_of_problems(world):
    noisy = {NGINX + "enable-opentelemetry": "true"}
    it = world(WEB, *(ingress(f"i{n}", {f"/{n}": "web"}, annotations=noisy) for n in range(300)))
    it.apply(ingress("last", default="absent"))
    first, *_, last = problems = it.translation.notebook.problems()
    assert (len(problems), first.source) == (201, "Ingress team-a/last")
    assert "more problems" in last.message
