"""The chart on a Redis that it does not run."""

import pytest

from e2e.harness.chart import HelmError, render


def test_proxies_get_their_own_url_and_both_parts_the_authorities():
    release = render({"redis": {"externalSecret": "all", "proxySecret": "own", "caSecret": "ca"}})
    for component, secret in (("control", "all"), ("proxy", "own")):
        container = release.container(component)
        env = {it["name"]: it for it in container["env"]}
        assert env["FAIRKEEL_REDIS"]["valueFrom"]["secretKeyRef"]["name"] == secret
        [volume] = [it for it in release.pod(component)["volumes"] if "secret" in it]
        [mount] = [it for it in container["volumeMounts"] if it["name"] == volume["name"]]
        [item] = volume["secret"]["items"]
        assert volume["secret"]["secretName"] == "ca"
        assert env["FAIRKEEL_REDIS_CA"]["value"] == f"{mount['mountPath']}/{item['path']}"


def test_neither_is_ignored_on_the_charts_own_redis():
    with pytest.raises(HelmError, match=r"need redis\.externalSecret"):
        render({"redis": {"proxySecret": "own"}})
