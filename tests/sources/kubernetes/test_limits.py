from functools import reduce

import pytest

from e2e.harness.manifests import budget, flow_policy, ingress, service

WEB, SHOP = service("web"), flow_policy("shop", seats=3)
WAN = budget("wan", limit=10, allowedNamespaces=["team-a"])
OPEN, CLOSED = {"/": "web.80"}, {"/": "closed"}


def limited(**annotations):
    return ingress("web", {"/": "web"}, **annotations or {"flow_policy": "shop", "uses": "wan=2"})


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([WAN], "MissingFlowPolicy"),
        ([WAN, flow_policy("shop", "team-b", seats=3)], "MissingFlowPolicy"),
        ([WAN, flow_policy("shop")], "InvalidFlowPolicy"),
        ([WAN, flow_policy("shop", seats=3, dryRun=True)], "InvalidAnnotation"),
        ([SHOP], "MissingBudget"),
        ([SHOP, budget("wan", limit=-1, allowedNamespaces=["*"])], "InvalidBudget"),
        ([SHOP, budget("wan", limit=10, allowedNamespaces="team-a")], "InvalidBudget"),
        ([SHOP, budget("wan", limit=10)], "BudgetNotAllowed"),
        ([SHOP, budget("wan", limit=10, allowedNamespaces=["team-b"])], "BudgetNotAllowed"),
    ],
)
def test_an_ingress_never_runs_without_the_limits_it_asks_for(world, objects, reason):
    new = world(WEB, limited(), *objects)
    assert (new.routes(), new.reasons()) == (CLOSED, sorted(["Closed", reason]))

    old = world(WEB, limited(read_timeout="1s"), *objects)
    old.apply(limited())
    assert old.backend().timeouts.read_s == 1
    assert old.reasons() == sorted(["LastGoodVersion", reason])

    for it in (new, old):
        it.apply(SHOP, WAN)
        assert (it.backend().flow_policy, it.backend().uses) == ("team-a.shop", {"wan": 2})
        assert it.notes() == []


def test_a_policy_keeps_its_last_good_version(world):
    it = world(WEB, limited(), SHOP, WAN)
    it.apply(flow_policy("shop", seats=5, fairBy="nonsense"))
    assert (it.routes(), it.config.flow_policies["team-a.shop"].seats) == (OPEN, 3)
    assert "spec.fairBy: " in it.said("shop", kind="FlowPolicy")


def test_deleted_limits_go_on_for_those_under_them_and_for_nobody_else(world):
    it = world(WEB, limited(), SHOP, WAN)
    before = it.config
    it.delete(SHOP, WAN)
    assert it.config == before
    assert it.reasons() == ["LastGoodVersion", "MissingBudget", "MissingFlowPolicy"]

    it.apply(ingress("new", {"/new": "web"}, flow_policy="shop"))
    assert it.routes()["/new"] == "closed"
    it.delete(limited())
    assert (it.config.flow_policies, it.config.budgets) == ({}, {})


@pytest.mark.parametrize("limit", [10, "invalid"])
def test_a_namespace_that_is_struck_off_a_budget_is_closed(world, limit):
    it = world(WEB, limited(), SHOP, WAN)
    it.apply(budget("wan", limit=limit, allowedNamespaces=[]))
    assert (it.routes(), it.reasons()) == (CLOSED, ["BudgetNotAllowed", "Closed"])


def test_a_misspelt_list_of_namespaces_strikes_nobody_off(world):
    it = world(WEB, limited(), SHOP, WAN)
    it.apply(budget("wan", limit=10, allowedNamespace=["team-a"]))
    assert (it.routes(), it.notes()) == (OPEN, [])
    assert 'did you mean "allowedNamespaces"?' in it.said("wan", "", "Budget")


def test_what_a_budget_can_never_hold_is_reported(world):
    it = world(WEB, WAN, limited(uses="wan=11"))
    assert (it.routes(), it.reasons()) == (OPEN, ["BudgetTooSmall"])
    it.apply(limited(uses="wan=2", allocation_min="6"))
    assert (it.notes(), it.reasons("wan", "", "Budget")) == ([], ["BudgetTooSmall"])


@pytest.mark.parametrize(
    "entry",
    [
        reduce(lambda it, _: {"not": it}, range(500), {}),
        {"pathRegex": "a" * 3000},
        {"pathPrefix": ["/" + "a" * 1000] * 70},
    ],
)
def test_a_policy_is_bounded(world, entry):
    it = world(flow_policy("shop", seats=1, flowSchemas=[{"name": "a", "match": [entry]}]))
    assert it.config.flow_policies == {}
    assert "at most 20 levels" in it.said("shop", kind="FlowPolicy")
