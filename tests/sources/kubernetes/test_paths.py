import pytest

from e2e.harness.manifests import ingress, nginx, service

WEB, API = service("web"), service("api")
RAW, REGEX = "ImplementationSpecific a.test", "Regex a.test(?i)"
GUARD = nginx(allowlist_source_range="10.0.0.0/8")


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ({f"{RAW}/": "web"}, {"a.test/": "web.80"}),
        ({f"{RAW}/a/": "web"}, {"a.test/a": "web.80"}),
        ({f"{RAW}/v1.0": "web"}, {"a.test/v1.0": "web.80", r"Regex a.test/v1\.0": "web.80"}),
        (
            {f"{RAW}/a": "web", f"{RAW}/a/": "api"},
            {"Exact a.test/a": "web.80", "a.test/a": "api.80", "Regex a.test/a": "web.80"},
        ),
    ],
)
def test_implementation_specific_is_a_raw_prefix(world, routes, expected):
    it = world(WEB, API, ingress("web", routes))
    assert (it.routes(), it.notes()) == (expected, [])


def test_escapes_do_not_put_a_raw_prefix_before_a_longer_path(world):
    it = world(WEB, API, ingress("web", {f"{RAW}/a.b.c.d": "web", "a.test/a.b.c.d/e": "api"}))
    assert it.routes() == {"a.test/a.b.c.d": "web.80", "a.test/a.b.c.d/e": "api.80"}
    assert "matches only whole segments" in it.said()


@pytest.mark.parametrize("annotations", [nginx(use_regex="true"), nginx(rewrite_target="/x")])
def test_only_an_ingresss_own_paths_become_patterns(world, annotations):
    paths = ["a.test/api(/|$)(.*)", f"{RAW}/v[0-9]", "a.test/plain", "Exact a.test/e", "a.test/"]
    own = ingress("web", dict.fromkeys(paths, "web"), annotations=annotations)
    it = world(WEB, API, own, ingress("api", {"a.test/other/path": "api"}))
    patterns = [REGEX + path for path in ("/api(/|$)(.*)", "/v[0-9]", "/plain")]
    assert it.routes() == dict.fromkeys([*patterns, "Exact a.test/e", "a.test/"], "web.80") | {
        "a.test/other/path": "api.80"
    }
    assert it.translation.notebook.problems() == ()


def test_a_prefix_counts_its_slash_against_a_pattern(world):
    everything = ingress("web", {"a.test/(.*)": "web"}, annotations=nginx(rewrite_target="/$1"))
    it = world(WEB, API, everything, ingress("api", {"a.test/api": "api"}))
    assert it.routes() == {f"{REGEX}/(.*)": "web.80", "a.test/api/": "api.80"}


def test_the_older_wins_a_path_that_is_a_pattern_to_only_one_of_them(world):
    older = ingress("api", {"a.test/x": "api"}, annotations=nginx(rewrite_target="/"))
    it = world(WEB, API, older, ingress("web", {"a.test/x": "web"}))
    assert (it.routes(), it.reasons()) == ({f"{REGEX}/x": "api.80"}, ["Conflict"])


def test_the_prefix_header_is_sent_only_where_a_path_is_rewritten(world):
    annotations = nginx(rewrite_target="/same", x_forwarded_prefix="/shop")
    it = world(
        WEB, ingress("web", {"a.test/x": "web", "a.test/same": "web"}, annotations=annotations)
    )
    rewritten, same = it.filters(f"{REGEX}/x"), it.filters(f"{REGEX}/same")
    assert rewritten.keys() - same.keys() == {"rewrite", "requestHeaders"}
    assert "/shop" in str(rewritten["requestHeaders"])


def test_a_group_that_a_path_lacks_warns(world):
    it = world(WEB, ingress("web", {"a.test/(.*)": "web"}, annotations=nginx(rewrite_target="/$2")))
    assert '"$2" is always empty' in it.said()
    assert "rewrite" in it.filters(f"{REGEX}/(.*)")


@pytest.mark.parametrize(
    ("path", "is_warned"),
    [("a.test/admin", True), ("Exact a.test/admin", True), ("a.test/", False), ("b.test/a", False)],
)
def test_a_guard_that_another_ingresss_pattern_widened_warns(world, path, is_warned):
    regex = ingress("api", {"a.test/v[0-9]": "api"}, annotations=nginx(use_regex="true"))
    it = world(WEB, API, regex, ingress("web", {path: "web"}, annotations=GUARD))
    assert it.reasons() == ["RegexHost"] * is_warned
    it.delete(regex)
    assert it.notes() == []


@pytest.mark.parametrize("path", ["/api(/|$)(.*)", "/v[0-9]", "/a$"])
def test_without_use_regex_a_pattern_warns_and_if_guarded_closes_what_it_matches(world, path):
    it = world(WEB, ingress("web", {RAW + path: "web"}))
    assert it.routes() == {f"a.test{path}": "web.80"}
    assert "is not a regular expression" in it.said()

    it.apply(ingress("web", {RAW + path: "web"}, annotations=GUARD))
    assert it.routes() == {f"a.test{path}": "web.80", REGEX + path: "closed"}


def test_a_guarded_pattern_that_is_unusable_closes_all_that_starts_as_it_does(world):
    routes, annotations = {"a.test/admins?/(": "web", "a.test/ok": "web"}, nginx(use_regex="true")
    it = world(WEB, ingress("web", routes, annotations=annotations))
    assert it.routes() == {f"{REGEX}/ok": "web.80"}
    it.apply(ingress("web", routes, annotations=annotations | GUARD))
    assert it.routes() == {f"{REGEX}/ok": "web.80", f"{REGEX}/admin.*": "closed"}
