"""FlowPolicies and Budgets as custom resources."""

import asyncio
from functools import reduce
from importlib.resources import files

import pytest
from ruamel.yaml import YAML

from e2e.harness.cluster import ApiError
from e2e.harness.manifests import budget, flow_policy, ingress
from e2e.harness.stage import serves
from e2e.harness.waiting import settles, until

DEFINITIONS = [
    YAML(typ="safe").load((files("fairkeel") / "conf" / "crds" / name).read_text())
    for name in ("flowpolicies.yaml", "budgets.yaml")
]
NO_QUEUE = {"priorityLevels": {"catch-all": {"queueLengthLimit": 0}}}


async def are_served(stage):
    try:
        for plural in ("flowpolicies", "budgets"):
            await stage.api.call("GET", f"/apis/fairkeel.io/v1alpha1/{plural}")
    except ApiError:
        return False
    return True


async def install(stage):
    await stage.api.apply(*DEFINITIONS)
    await until(lambda: are_served(stage))


async def uninstall(stage):
    await stage.api.delete(*DEFINITIONS)
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"

    async def left():
        return (await stage.api.call("GET", path))["items"]

    await settles(left, [])


async def accepted(stage, custom, expected):
    """Waits for a verdict on the current generation, and returns its message."""

    async def verdict():
        stored = await stage.api.get(custom)
        status, generation = stored.get("status", {}), stored["metadata"]["generation"]
        return status.get("observedGeneration") == generation and status["conditions"]

    (condition,) = await until(verdict)
    assert (condition["type"], condition["status"]) == ("Accepted", str(expected))
    return condition["message"]


async def admits(proxy, pod, count, host):
    """Waits until exactly so many requests run at once. The policy must have no queue."""

    async def running():
        sent = [proxy.begin("/?hold=held", host=host) for _ in range(count + 2)]
        await until(lambda: pod.held() + sum(task.done() for task in sent) == len(sent))
        held = pod.release()
        await asyncio.gather(*sent)
        return held

    await settles(running, count)


@pytest.fixture
async def installed(stage):
    await install(stage)


async def test_the_definitions_may_come_late_and_go_again(stage):
    await uninstall(stage)
    pod = await stage.app("web")
    limited = ingress("limited", {"a.test/": "web"}, flow_policy="shop")
    await stage.apply(limited, ingress("plain", {"b.test/": "web"}))
    proxy = await stage.run()
    await serves(proxy, {"a.test/": 503, "b.test/": "web"})
    assert "no FlowPolicy team-a/shop" in await stage.told(limited, "MissingFlowPolicy")

    await install(stage)
    shop = await stage.apply(flow_policy("shop", seats=2, **NO_QUEUE))
    await accepted(stage, shop, True)
    await admits(proxy, pod, 2, "a.test")

    await uninstall(stage)
    await stage.told(limited, "LastGoodVersion")
    await stage.apply(ingress("new", {"c.test/": "web"}, flow_policy="shop"))
    await serves(proxy, {"b.test/": "web", "c.test/": 503})
    await admits(proxy, pod, 2, "a.test")
    assert "cannot follow" not in await proxy.control.problems()


async def test_a_bad_policy_says_so_keeps_its_last_good_version_and_hides_no_other(
    stage, installed
):
    pod = await stage.app("web")
    deep = reduce(lambda entry, _: {"not": entry}, range(700), {})
    await stage.api.call(
        "POST",
        "/apis/fairkeel.io/v1alpha1/namespaces/team-b/flowpolicies",
        nested := flow_policy("deep", "team-b", seats=1, odd=[[deep]]),
    )
    await stage.apply(
        shop := flow_policy("shop", seats=1, **NO_QUEUE),
        ingress("web", {"a.test/": "web"}, flow_policy="shop"),
    )
    proxy = await stage.run()
    await admits(proxy, pod, 1, "a.test")
    assert "at most 20 levels" in await accepted(stage, nested, False)

    await stage.apply(flow_policy("shop", seats=3, fairby="ip", **NO_QUEUE))
    assert 'spec.fairby: unknown field; did you mean "fairBy"?' in await accepted(
        stage, shop, False
    )
    assert "last good version" in await stage.told(shop, "Invalid")
    await admits(proxy, pod, 1, "a.test")

    await stage.apply(flow_policy("shop", seats=3, fairBy="ip", **NO_QUEUE))
    assert await accepted(stage, shop, True) == ""
    await admits(proxy, pod, 3, "a.test")


async def test_a_budget_limits_the_namespaces_it_allows_and_closes_the_others(stage, installed):
    pod = await stage.app("web")
    await stage.app("other", "team-b")
    await stage.apply(
        wan := budget("wan", limit=10, allowedNamespaces=["team-a"]),
        flow_policy("roomy", seats=100, **NO_QUEUE),
        ours := ingress("web", {"a.test/": "web"}, uses="wan=5", flow_policy="roomy"),
        theirs := ingress("web", {"b.test/": "other"}, "team-b", uses="wan=1"),
    )
    proxy = await stage.run()
    await accepted(stage, wan, True)
    await admits(proxy, pod, 2, "a.test")
    await serves(proxy, {"b.test/": 503})
    assert '"team-b" in its allowedNamespaces' in await stage.told(theirs, "BudgetNotAllowed")

    await stage.apply(budget("wan", limit=10, allowedNamespaces=["team-b"]))
    await serves(proxy, {"a.test/": 503, "b.test/": "other"})
    await stage.told(ours, "BudgetNotAllowed")

    await stage.apply(budget("wan", limit=10, allowedNamespace=["*"]))
    await accepted(stage, wan, False)
    assert "allowedNamespaces" in await stage.told(wan, "Invalid")
    await serves(proxy, {"a.test/": 503, "b.test/": "other"})
