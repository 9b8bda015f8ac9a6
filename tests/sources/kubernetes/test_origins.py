"""What a route tells metrics and logs of the Ingress behind it."""

import json

from e2e.harness.manifests import ingress, nginx, service
from fairkeel.model.snapshot import render


def test_a_route_names_its_rule_and_upstreams_as_ingress_nginx_does(world):
    main = ingress("shop", {"a.test/cart": "web"}, annotations=nginx(use_regex="true"))
    split = nginx(canary="true", canary_weight="10")
    canary = ingress("trial", {"a.test/cart": "next"}, annotations=split)
    it = world(service("web"), service("next"), main, canary)

    (route,) = json.loads(render(it.config).parts["routes"])["routes"]
    assert route["origin"] == {
        "namespace": "team-a",
        "ingress": "shop",
        "path": "/cart",
        "service": "web",
        "upstream": "team-a-web-80",
        "canary": "team-a-next-80",
    }
