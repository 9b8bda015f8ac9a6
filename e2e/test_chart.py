"""The Helm chart, on a real API server. No kubelet runs, so the tests start its processes."""

import asyncio
import itertools
import json
import os
import tomllib

import pytest

from e2e.harness import manifests
from e2e.harness.chart import CHART, HelmError, Release, environment, helm, render, secret_value
from e2e.harness.cluster import ApiError, Cluster
from e2e.harness.control import Admin
from e2e.harness.pods import PodNetwork
from e2e.harness.ports import free_address
from e2e.harness.process import FAIRKEEL
from e2e.harness.stage import Stage, serves
from e2e.harness.waiting import settles, until

MONITORING = [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]
VALUES = {
    "defaults": {},
    "external": {
        "existingSecret": "own",
        "redis": {"externalSecret": "redis"},
        "ingressClass": {"create": False},
        "service": {"type": "ClusterIP"},
        "proxy": {"replicas": None, "proxyProtocol": True, "backendCa": {"secret": "ca"}},
        "networkPolicy": {"enabled": False},
    },
    "tuned": {
        "image": {"repository": "team/fairkeel", "tag": "1", "pullSecrets": ["pull"]},
        "ingressClass": {"name": "public", "default": True},
        "ipFamilies": ["IPv6", "IPv4"],
        "proxy": {
            "ports": {"http": 8080, "https": 8443},
            "drainTimeoutSeconds": 2_000_000,
            "trustedProxies": ["10.0.0.0/8", "2001:db8::"],
            "realIpHeader": "X-Real-IP",
            "appendForwardedFor": True,
            "backendCa": {"configMap": "trust", "key": "bundle.pem"},
            "extraArgs": ["--max-body-size=1g"],
            "nodeSelector": {"edge": "true"},
            "tolerations": [{"key": "edge", "operator": "Exists"}],
            "podAnnotations": {"note": 'a: "b"\n'},
        },
        "service": {"nodePorts": {"http": 30080}, "loadBalancerSourceRanges": ["10.0.0.0/8"]},
        "control": {
            "publishAddresses": ["2001:db8::", "edge.example.com"],
            "defaultCertificate": "edge/wildcard",
            "defaultBackendService": "edge/errors",
            "configMap": "ingress-nginx/controller",
            "alsoServeClasses": ["nginx", "internal"],
            "exclusiveHosts": True,
        },
        "redis": {"storage": {"size": "2Gi", "className": "fast"}},
        "networkPolicy": {"adminFrom": MONITORING, "statusFrom": MONITORING},
    },
}
_NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    dual_stack = "--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112"
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), dual_stack)
    try:
        yield asyncio.run(cluster.up())
    finally:
        asyncio.run(cluster.close())


class Site:
    """A namespace that enforces the restricted Pod Security level, and a release in it."""

    def __init__(self, stage):
        self.stage, self.api = stage, stage.api
        self.namespace = f"edge-{next(_NUMBERS)}"

    def helm(self, *words, **options):
        kubeconfig = self.stage.cluster.kubeconfig()
        return helm(*words, "--namespace", self.namespace, kubeconfig=kubeconfig, **options)

    def install(self, values):
        # The definitions outlive the releases of earlier tests.
        flags = ("--install", "--take-ownership")
        self.notes = self.helm("upgrade", "fairkeel", CHART, *flags, values=values)
        return Release(self.helm("get", "manifest", "fairkeel"))

    async def secrets(self):
        return (await self.api.call("GET", f"/api/v1/namespaces/{self.namespace}/secrets"))["items"]


@pytest.fixture
async def site(lab, cluster):
    site = Site(lab.keep(Stage(lab, cluster, lab.keep(PodNetwork(lab.folder)))))
    labels = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    await site.api.apply(
        manifests.manifest("v1", "Namespace", site.namespace, metadata=labels),
        manifests.manifest("v1", "ServiceAccount", "default", site.namespace),
    )
    yield site
    site.helm("uninstall", "fairkeel", "--ignore-not-found")


@pytest.mark.parametrize("name", VALUES)
async def test_it_installs_and_its_pods_pass_restricted_pod_security(site, name):
    helm("lint", "--strict", CHART, values=VALUES[name])
    release = site.install(VALUES[name])
    assert f"kubectl -n {site.namespace} get service fairkeel-proxy" in site.notes

    workloads = release.all("Deployment", "StatefulSet")
    assert len(workloads) == (2 if name == "external" else 3)
    for workload in workloads:
        template = workload["spec"]["template"]
        template["metadata"]["name"] = workload["metadata"]["name"]
        for claim in workload["spec"].get("volumeClaimTemplates", ()):
            volume = {
                "name": claim["metadata"]["name"],
                "persistentVolumeClaim": {"claimName": "a"},
            }
            template["spec"].setdefault("volumes", []).append(volume)
        path = f"/api/v1/namespaces/{site.namespace}/pods"
        await site.api.call("POST", path, template, dryRun="All", fieldValidation="Strict")

    del template["spec"]["securityContext"]
    with pytest.raises(ApiError, match="violates PodSecurity"):
        await site.api.call("POST", path, template, dryRun="All")


async def test_an_upgrade_keeps_the_passwords_and_an_uninstall_keeps_the_definitions(site):
    first = site.install({})
    second = site.install({"control": {"defaults": {"algorithm": "ewma"}}})

    secret = (await site.api.get(second.one("Secret")))["data"]
    assert secret == first.one("Secret")["data"]
    assert secret["admin-token"] != secret["redis-password"]
    for component, is_replaced in (("control", True), ("proxy", False)):
        before, after = (it.one("Deployment", component)["spec"] for it in (first, second))
        assert (before != after) == is_replaced
    for key in secret:
        value = secret_value([second.one("Secret")], "fairkeel", key)
        assert len(value) == 40
        assert value not in json.dumps(second.objects) + site.notes

    site.helm("uninstall", "fairkeel")
    kept = [await site.api.get(it) for it in second.all("CustomResourceDefinition")]
    assert [it["metadata"].get("deletionTimestamp") for it in kept] == [None, None]


async def start_control(lab, site, release):
    """With the pod's own arguments, variables, files and account. Only addresses differ."""
    pod, container = release.pod("control"), release.container("control")
    secrets, folder = await site.secrets(), lab.subfolder("settings")
    [mount], [volume] = container["volumeMounts"], pod["volumes"]
    settings, secret = volume["projected"]["sources"]
    files = release.one("ConfigMap", settings["configMap"]["name"])["data"]
    for item in secret["secret"]["items"]:
        files[item["path"]] = secret_value(secrets, secret["secret"]["name"], item["key"])
    for name, text in files.items():
        (folder / name).write_text(text)

    def local(text):
        return text.replace(mount["mountPath"], str(folder))

    admin = lab.keep(Admin(free_address()))
    admin.session.headers["Authorization"] = f"Bearer {files['admin-token']}"
    token = await site.api.token(site.namespace, pod["serviceAccountName"])
    env = {name: local(value) for name, value in environment(container, secrets).items()}
    env |= {
        "KUBECONFIG": str(site.stage.cluster.kubeconfig(token)),
        "FAIRKEEL_ADMIN": admin.address,
    }
    argv = [*FAIRKEEL, *map(local, container["args"])]
    admin.process = lab.process(argv, env=os.environ | env).start()
    return admin


async def test_the_controller_works_under_the_charts_arguments_and_account(lab, site):
    redis, stage, ns = await lab.redis("sesame"), site.stage, site.namespace
    url = redis.url.replace("//", "//:sesame@")
    await stage.apply(manifests.manifest("v1", "Secret", "redis", ns, stringData={"url": url}))
    await stage.apply(manifests.configmap("old", {}, ns))
    control = {"defaults": {"algorithm": "ewma"}, "exclusiveHosts": True, "configMap": f"{ns}/old"}
    release = site.install({"redis": {"externalSecret": "redis"}, "control": control})
    published = [{"ip": "192.0.2.7"}]
    service = release.one("Service", "proxy")
    await site.api.set_status(service, {"loadBalancer": {"ingress": published}})
    admins = [await start_control(lab, site, release) for _ in range(2)]

    await stage.app("web", ns)
    limits = [
        manifests.flow_policy("good", ns, seats=4),
        manifests.budget("wan", limit=10, allowedNamespaces=[ns]),
        manifests.flow_policy("misspelt", ns, seats=4, dryRn=True),
    ]
    good = manifests.ingress("good", {"a.test/": "web"}, ns, flow_policy="good", uses="wan=1")
    broken = manifests.ingress("broken", {"b.test/": "absent"}, ns)
    await stage.apply(*limits, good, broken)
    await serves(await lab.proxy(url, workers=1), {"a.test/": "web", "b.test/": 503})

    await settles(lambda: stage.addresses(good), published)
    assert "absent" in (await until(lambda: stage.events(broken)))[0]["message"]

    async def verdicts():
        found = [(await site.api.get(it)).get("status", {}) for it in limits]
        return [condition["status"] for it in found for condition in it.get("conditions", ())]

    await settles(verdicts, ["True", "True", "False"])
    assert "dryRn" in await stage.told(limits[-1], "Invalid")
    for admin in admins:
        await until(lambda admin=admin: "ready:" in admin.process.output())
        assert "ewma" in json.dumps(await admin.status())
        assert "forbidden" not in admin.process.output()


async def rights_of(site, account):
    token = await site.api.token(site.namespace, account)
    async with site.stage.cluster.api(token) as api:
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        status = (await api.call("POST", path, {"spec": {"namespace": site.namespace}}))["status"]
    assert not status["incomplete"]
    rights = {
        (url, "url") for rule in status["nonResourceRules"] for url in rule["nonResourceURLs"]
    }
    return rights | {
        (f"{group}/{resource}", verb)
        for rule in status["resourceRules"]
        for group, resource, verb in itertools.product(
            rule["apiGroups"], rule["resources"], rule["verbs"]
        )
    }


async def test_the_account_may_do_nothing_more_and_only_the_controller_has_one(site):
    release = site.install({})
    with_status = ["networking.k8s.io/ingresses", "fairkeel.io/flowpolicies", "fairkeel.io/budgets"]
    read = [*with_status, "networking.k8s.io/ingressclasses", "discovery.k8s.io/endpointslices"]
    read += ["/services", "/secrets", "/configmaps"]
    expected = {*itertools.product(read, ["list", "watch"])}
    expected |= {(f"{name}/status", "patch") for name in with_status}
    expected |= {("/events", "create"), ("/events", "patch")}

    async def beyond_everyones():
        return await rights_of(site, "fairkeel-control") - await rights_of(site, "default")

    await settles(beyond_everyones, expected)
    for component in ("proxy", "redis"):
        assert release.pod(component)["automountServiceAccountToken"] is False


def test_values_become_flags_and_the_backends_ca_a_file():
    release = render(VALUES["tuned"])
    proxy = release.container("proxy")
    assert {
        "--default-backend-service=edge/errors",
        "--configmap=ingress-nginx/controller",
        "--also-serve-class=nginx",
        "--also-serve-class=internal",
    } < {*release.container("control")["args"]}

    [source] = release.pod("proxy")["volumes"][-1]["projected"]["sources"]
    [item] = source["configMap"]["items"]
    assert (source["configMap"]["name"], item["key"]) == ("trust", "bundle.pem")
    assert {
        "--trusted-proxy=10.0.0.0/8",
        "--trusted-proxy=2001:db8::",
        "--real-ip-header=X-Real-IP",
        "--append-forwarded-for",
        f"--backend-ca={proxy['volumeMounts'][-1]['mountPath']}/{item['path']}",
    } < {*proxy["args"]}
    assert "--proxy-protocol" in render(VALUES["external"]).container("proxy")["args"]


def test_the_grace_period_outlasts_the_drain():
    release = render({"proxy": {"shutdownDelaySeconds": 7, "drainTimeoutSeconds": 2_000_000}})
    assert {"--shutdown-delay=7s", "--drain-timeout=2000000s"} < {
        *release.container("proxy")["args"]
    }
    assert release.pod("proxy")["terminationGracePeriodSeconds"] == 2_000_022


@pytest.mark.parametrize("peers", [[], MONITORING])
def test_only_the_traffic_ports_are_open_to_everyone(peers):
    release = render({"networkPolicy": {"adminFrom": peers, "statusFrom": peers}})
    sources = {
        port["port"]: rule.get("from")
        for policy in release.all("NetworkPolicy")
        for rule in policy["spec"].get("ingress", ())
        for port in rule["ports"]
    }
    ours = [release.one("Deployment", it)["spec"]["selector"] for it in ("proxy", "control")]
    expected = {"http": None, "https": None, "redis": [{"podSelector": it} for it in ours]}
    assert len(release.all("NetworkPolicy")) == 3
    assert sources == expected | ({"admin": peers, "status": peers} if peers else {})


def test_the_pod_monitor_finds_both_ports_and_the_token():
    assert not render().all("PodMonitor")
    release = render(
        {
            "podMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
            "networkPolicy": {"adminFrom": MONITORING, "statusFrom": MONITORING},
        }
    )
    monitor = release.one("PodMonitor")
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    status, admin = monitor["spec"]["podMetricsEndpoints"]
    for component, endpoint in (("proxy", status), ("control", admin)):
        labels = release.one("Deployment", component)["spec"]["template"]["metadata"]["labels"]
        assert monitor["spec"]["selector"]["matchLabels"].items() <= labels.items()
        assert endpoint["port"] in [it["name"] for it in release.container(component)["ports"]]
    secrets = release.all("Secret")
    token = secret_value(secrets, **admin["authorization"]["credentials"])
    assert token == secret_value(secrets, "fairkeel", "admin-token")


def test_long_release_names_stay_distinct_and_fit_a_stateful_set():
    releases = [render(name="a" * 52 + last) for last in "bc"]
    names = {release.one("StatefulSet")["metadata"]["name"] for release in releases}
    assert len(names) == 2
    assert max(map(len, names)) <= 52


def test_the_default_tag_is_the_packages_version():
    project = tomllib.loads((CHART.parents[2] / "pyproject.toml").read_text())["project"]
    assert render().container("proxy")["image"] == f"fairkeel:{project['version']}"


@pytest.mark.parametrize(
    ("values", "word"),
    [
        ({"proxy": {"replica": 3}}, "replica"),
        ({"podMonitor": {"enabled": True}}, "networkPolicy.adminFrom"),
        ({"proxy": {"drainTimeoutSeconds": "4m"}}, "drainTimeoutSeconds"),
        ({"proxy": {"extraArgs": ["--drain-timeout=1h"]}}, "extraArgs"),
        ({"proxy": {"extraArgs": ["--redis", "redis://:sesame@redis"]}}, "extraArgs"),
        ({"proxy": {"ports": {"http": 443}}}, "must differ"),
        ({"service": {"type": "ClusterIP", "nodePorts": {"http": 30080}}}, "nodePorts"),
        ({"ingressClass": {"create": False, "default": True}}, "ingressClass.create"),
        ({"control": {"defaultCertificate": "wildcard"}}, "defaultCertificate"),
        ({"control": {"configMap": "controller"}}, "configMap"),
        ({"proxy": {"appendForwardedFor": True}}, "need proxy.trustedProxies"),
        ({"proxy": {"backendCa": {"key": "ca.crt"}}}, "either a configMap or a secret"),
    ],
)
def test_a_wrong_value_is_refused(values, word):
    with pytest.raises(HelmError, match=word):
        render(values)
