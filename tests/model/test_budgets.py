import json
from fractions import Fraction

import pytest

from fairkeel.model.budgets import settings
from fairkeel.model.build import build
from fairkeel.model.config import Allocation, Budget
from fairkeel.model.field import format_path
from fairkeel.model.overrides import KINDS, Key, Override, merge
from fairkeel.model.snapshot import render


def document(budgets=None, policies=None, **backends):
    backends = backends or {"api": {"uses": {"wan": 10}}}
    return {
        "version": 1,
        "routes": [{"path": f"/{name}", "backend": name} for name in backends],
        "backends": {name: {"endpoints": [], **it} for name, it in backends.items()},
        "budgets": {"wan": {"limit": 100}} if budgets is None else budgets,
        "flowPolicies": policies or {},
    }


def built(source):
    config, findings = build(source)
    assert not findings
    return config


def said(source):
    return [f"{it.severity}: {format_path(it.path)}: {it.message}" for it in build(source)[1]]


def api(cost=10, **allocation):
    return {"uses": {"wan": cost}, "allocation": allocation}


def test_amounts_are_the_decimals_that_were_written():
    config = built(document({"wan": {"limit": 0.3}}, api=api(0.1, share=1.5, min=3, max=3)))
    assert config.budgets == {"wan": Budget(Fraction(3, 10), "fair")}
    assert config.backends["api"].uses == {"wan": Fraction(1, 10)}
    assert config.backends["api"].allocation == Allocation(Fraction(3, 2), 3, 3, 0)


@pytest.mark.parametrize(
    ("source", "field", "complaint"),
    [
        (document(api={"uses": {"wna": 1}}), "api.uses.wna", 'no budget "wna"; did you mean "wan"'),
        (document({}), "api.uses.wan", 'there is no budget "wan"'),
        (document(api=api(100.5)), "api.uses.wan", 'costs 100.5 of "wan", whose limit is 100'),
        (document(api=api(0)), "api.uses.wan", "from 0.000001 to"),
        (document(api=api(float("nan"))), "api.uses.wan", "from 0.000001 to"),
        (document(api=api(True)), "api.uses.wan", "not true"),
        (document(api=api("2.5")), "api.uses.wan", "remove the quotes"),
        (document(api={"uses": ["wan"]}), "api.uses", "must be a mapping"),
        (document(api={"budgets": {"wan": 1}}), "api.budgets", 'did you mean "uses"'),
        (document(api=api(min=3, max=2)), "allocation.min", "more than max"),
        (document(api=api(share=0)), "allocation.share", "from 0.000001 to"),
        (document(a=api(min=6), b=api(min=5)), "wan.limit", "minimums together need 110"),
        (document({}, api={"allocation": {"max": 2}}), "api.allocation", 'without "uses"'),
        (document({"wan": {}}), "wan.limit", "missing"),
        (document({"wan": 100}), "budgets.wan", "must be a mapping"),
        (document({"wan": {"limit": -1}}), "wan.limit", "from 0 to"),
        (document({"wan": {"limit": float("inf")}}), "wan.limit", "from 0 to"),
        (document({"wan": {"limit": 10, "policy": "Fair"}}), "wan.policy", 'mean "fair"'),
        (document({"a/b": {"limit": 1}}, api={"uses": {"a/b": 1}}), '"a/b"', "a budget's name"),
        (
            document(None, {"p": {"seats": 4, "dryRun": True}}, api=api() | {"flowPolicy": "p"}),
            "api.uses",
            "would not be enforced",
        ),
    ],
)
def test_one_mistake_gets_one_error(source, field, complaint):
    [line] = said(source)
    assert line.startswith("error: ")
    assert f"{field}: " in line
    assert complaint in line
    assert build(source)[0] is None


def test_what_has_no_effect_gets_a_warning():
    source = document({"wan": {"limit": 100}, "gpu": {"limit": 1}}, api=api(priority=1))
    assert build(source)[0]
    assert said(source) == [
        "warning: backends.api.allocation.priority: "
        'this has no effect unless a budget has "policy: priority"',
        "warning: budgets.gpu: no backend uses this budget; only consumers can",
    ]


def test_a_backend_with_budgets_and_no_policy_gets_a_queue_with_no_seats():
    source = document(None, {"p": {"seats": 4}}, a=api(), b=api() | {"flowPolicy": "p"}, c={})
    admission = json.loads(render(built(source)).parts["admission"])
    assert admission["backends"] == {
        "a": {"policy": "uses/a", "uses": True},
        "b": {"policy": "p", "uses": True},
    }
    admission["policies"]["p"].pop("seats")
    assert admission["policies"]["uses/a"] == admission["policies"]["p"]


def test_limits_and_costs_stay_out_of_the_snapshot():
    other = document({"wan": {"limit": 7}}, api=api(3, share=2))
    assert render(built(other)) == render(built(document()))


def test_overrides_replace_what_is_configured_and_add_nothing():
    config = built(document(api=api(), plain={}))
    values = {"limit/wan": 50, "cost/api/wan": 2.5, "share/api": 3}
    values |= {"limit/gone": 1, "cost/api/gone": 1, "cost/plain/wan": 1, "share/gone": 1}
    merged = merge(config, {Key(*k.split("/", 1)): Override(v) for k, v in values.items()})
    assert settings.configured(merged) == {
        "limit": {"wan": 50},
        "cost": {"api/wan": Fraction(5, 2)},
        "share": {"api": 3},
    }


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [("limit", "wan", "1"), ("limit", "a/b", 1), ("cost", "api", 1), ("share", "api", 0)],
)
def test_a_stored_override_of_another_shape_is_damaged(kind, name, value):
    assert not KINDS[kind].accepts(name, value)
