"""The generated definitions, on a real API server."""

import asyncio

import pytest
from ruamel.yaml import YAML

from e2e.harness.cluster import ApiError, Cluster
from e2e.harness.waiting import until
from scripts import make_crds

load = YAML(typ="safe").load


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))

    async def start():
        async with (await cluster.up()).api() as api:
            for text in make_crds.files().values():
                await api.apply(definition := load(text))

                async def is_established(definition=definition):
                    conditions = (await api.get(definition))["status"]["conditions"] or []
                    return ("Established", "True") in {(c["type"], c["status"]) for c in conditions}

                await until(is_established)

    try:
        asyncio.run(start())
        yield cluster
    finally:
        asyncio.run(cluster.close())


@pytest.fixture
async def api(cluster):
    async with cluster.api() as api:
        yield api


def custom(kind, name, spec):
    metadata = {"name": name} | ({"namespace": "default"} if kind == "FlowPolicy" else {})
    return {"apiVersion": "fairkeel.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("folder", make_crds.FOLDERS, ids=lambda folder: folder.name)
def test_the_files_are_what_make_crds_writes(folder):
    assert {path.name: path.read_text() for path in folder.iterdir()} == make_crds.files()


def test_a_keyword_with_no_structural_form_stops_the_script():
    with pytest.raises(ValueError, match=r"oneOf.*budget"):
        make_crds.structural(
            {"$ref": "#/$defs/budget"}, {"budget": {"type": "object", "oneOf": []}}
        )


@pytest.mark.parametrize(
    ("section", "kind"), [("flowPolicies", "FlowPolicy"), ("budgets", "Budget")]
)
async def test_the_examples_are_stored_unchanged(api, section, kind):
    examples = [load(path) for path in sorted((make_crds.CONF / "examples").glob("*.yaml"))]
    entries = [entry for example in examples for entry in example.get(section, {}).items()]
    assert entries
    for name, spec in entries:
        assert (await api.apply(custom(kind, name, spec)))["spec"] == spec


async def test_misspelt_and_empty_fields_are_kept_for_the_controller_to_report(api):
    match = {"metods": ["GET"], "headers": {"X-Plan": None}, "not": {"not": {"host": "a"}}}
    policy = {
        "seets": 1,
        "fairBy": [{"key": "ip", "patern": "a"}, "host"],
        "priorityLevels": {"paid": {"exmpt": True}},
        "flowSchemas": [{"name": "a", "wdth": 2, "match": [match]}, {"name": "b", "match": None}],
    }
    budget = {"limit": 2.5, "allowedNamespaces": ["*"], "polcy": "fair"}
    assert (await api.apply(custom("FlowPolicy", "misspelt", policy)))["spec"] == policy
    assert (await api.apply(custom("Budget", "misspelt", budget)))["spec"] == budget


@pytest.mark.parametrize(
    ("kind", "spec", "field"),
    [
        ("FlowPolicy", {"seats": 0}, "spec.seats"),
        ("FlowPolicy", {"seats": 1, "flowSchemas": [{}]}, "spec.flowSchemas[0].name"),
        ("Budget", {}, "spec.limit"),
        ("Budget", {"limit": 1, "policy": "random"}, "spec.policy"),
    ],
)
async def test_the_api_server_refuses_a_wrong_value(api, kind, spec, field):
    with pytest.raises(ApiError) as refusal:
        await api.apply(custom(kind, "wrong", spec))
    assert refusal.value.status == 422
    assert field in str(refusal.value)


async def test_conditions_are_written_through_the_status_subresource(api):
    await api.apply(budget := custom("Budget", "reported", {"limit": 1}))
    condition = {"type": "Accepted", "status": "True", "reason": "Accepted", "message": ""}
    condition |= {"lastTransitionTime": "2026-01-01T00:00:00Z", "observedGeneration": 1}
    await api.set_status(budget, status := {"observedGeneration": 1, "conditions": [condition]})
    stored = await api.get(budget)
    assert (stored["status"], stored["metadata"]["generation"]) == (status, 1)
