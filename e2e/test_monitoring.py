"""What conf/monitoring asks of Prometheus is really exported."""

import re
from collections import defaultdict

from prometheus_client.parser import text_string_to_metric_families

from e2e.harness.admission import one_level, shows
from e2e.harness.budgets import metrics_of
from e2e.harness.control import backend
from e2e.harness.monitoring import promtool, queries
from e2e.harness.tls import run_tls
from e2e.harness.waiting import until

NAME = "shop.models.8000"  # of the autoscaling example
TARGET = {"job": "fairkeel", "instance": "here"}  # which Prometheus adds


def check_query(query, read_labels, series):
    """Each selector, and each choice in its matchers, finds a series with the labels in use."""
    selectors = re.findall(r"(fairkeel_\w+)(?:{(.*?)})?", query)
    assert selectors, query
    for name, matchers in selectors:
        assert name in series, f"{name} is not exported"
        for label, operator, text in re.findall(r'(\w+)([=!~]+)"(.*?)"', matchers):
            values = {it[label] for it in series[name] if label in it}
            for pattern in text.split("|") if "~" in operator else [re.escape(text)]:
                assert any(re.fullmatch(pattern, it) for it in values), (name, label, pattern)

    # The first metric after a grouping is the one that it groups.
    groupings = re.findall(r"\b(?:by|on) \((.*?)\)(?=.*?(fairkeel_\w+))", query, re.DOTALL)
    for labels, name in [*groupings, *((it, selectors[0][0]) for it in read_labels)]:
        assert set(labels.split(", ")) <= series[name][0].keys(), (name, labels)


async def test_the_rules_the_dashboard_and_the_autoscaler_use_only_what_is_exported(lab):
    echo, dns = await lab.echo("A"), await lab.dns()
    config = {
        "version": 1,
        "routes": [{"path": "/models", "backend": NAME}, {"path": "/lost", "backend": "lost"}],
        "backends": {
            NAME: backend([echo], flowPolicy="shop", uses={"wan": 1}),
            "lost": backend(["nowhere.test:80"]),
        },
        "flowPolicies": {"shop": {"seats": 1} | one_level(queueLengthLimit=1)},
        "budgets": {"wan": {"limit": 10}},
    }
    proxy = await run_tls(lab, config, "--resolver", dns.address)
    [held] = await proxy.hold(1, [echo], path="/models")
    waiter = proxy.begin("/models")
    await shows(proxy, waiting=1)
    statuses = [(await proxy.request(it)).status for it in ("/models", "/lost", "/unrouted")]
    echo.release("held")
    assert [*statuses, (await held).status, (await waiter).status] == [429, 503, 404, 200, 200]

    async def has_counted():
        page = (await proxy.page("/metrics"))[1]
        return all(it in page for it in ('"429"', '"503"', '"404"', "queue_wait_seconds_count"))

    await until(has_counted)
    await until(lambda: proxy.problem("dns"))
    for name in ("fairkeel_control_proxies", "fairkeel_budget_limit"):
        await until(lambda name=name: metrics_of(proxy.control, name))

    series = defaultdict(list)
    control_page = (await proxy.control.request("/metrics")).body.decode()
    for page in (control_page, (await proxy.page("/metrics"))[1]):
        promtool("check", "metrics", text=page)
        for family in text_string_to_metric_families(page):
            for sample in family.samples:
                series[sample.name].append(sample.labels | TARGET)
    for query, read_labels in queries():
        check_query(query, read_labels, series)
