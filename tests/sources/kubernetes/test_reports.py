import pytest

from e2e.harness.manifests import flow_policy, service
from fairkeel.sources.kubernetes import reports
from fairkeel.sources.kubernetes.kinds import KINDS
from fairkeel.sources.kubernetes.notes import Note
from fairkeel.sources.kubernetes.objects import Key

BAD = Note("error", "Invalid", "spec.seats", "is wrong")


def policy(name="shop", **status):
    return KINDS["FlowPolicy"].read(flow_policy(name) | {"status": status})


@pytest.mark.parametrize(
    ("spec", "entries", "expected"),
    [
        ({"type": "LoadBalancer"}, [], ()),
        ({"type": "LoadBalancer", "externalIPs": ["b"]}, [{"hostname": "a"}], ("a", "b")),
        ({"type": "NodePort", "externalIPs": ["b"]}, [], ("b",)),
        ({"type": "ClusterIP"}, [], ("10.96.0.9",)),
        ({"clusterIPs": ["None"]}, [], ()),
        ({"type": "ExternalName", "externalName": "c"}, [], ("c",)),
    ],
)
def test_the_addresses_that_a_service_publishes(spec, entries, expected):
    manifest = service("edge", **{"clusterIPs": ["10.96.0.9"]} | spec)
    manifest["status"] = {"loadBalancer": {"ingress": entries}}
    assert KINDS["Service"].read(manifest).addresses == expected


def test_a_published_service_with_no_address_is_a_problem(world):
    it = world(publish_service=Key("Service", "team-a", "edge"))
    assert it.said("edge", kind="Service") == "--publish-service: it does not exist"
    it.apply(service("edge", type="LoadBalancer"))
    assert it.said("edge", kind="Service") == "--publish-service: it has no address yet"
    it.apply(service("edge", externalIPs=["203.0.113.7"]))
    assert it.notes("edge", kind="Service") == []


def test_a_condition_is_written_once_and_keeps_its_time_until_it_turns():
    other = {"type": "Other", "status": "True"}
    first = reports.custom_status(policy(conditions=[other]), [BAD], "t1")
    assert first["conditions"][0] == other
    assert reports.custom_status(policy(**first), [BAD], "t2") is None

    for notes, expected in [([BAD._replace(message="too")], ("False", "t1")), ([], ("True", "t2"))]:
        _, condition = reports.custom_status(policy(**first), notes, "t2")["conditions"]
        assert (condition["status"], condition["lastTransitionTime"]) == expected


def test_events_are_one_for_each_reason_short_and_named_for_their_content():
    notes = [BAD._replace(field=f"field\n{index}") for index in range(500)]
    notes.append(Note("warning", "Doubtful", "", "is odd"))
    odd, bad = reports.events(policy("n" * 253), notes, "t1")
    assert (odd["message"], len(bad["message"])) == ("is odd", 1000)
    assert bad["message"].isprintable()
    assert len(bad["metadata"]["name"]) <= 253
    again = reports.events(policy("n" * 253), notes, "t2")
    assert [it["metadata"] for it in again] == [odd["metadata"], bad["metadata"]]
