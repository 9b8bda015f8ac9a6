"""A proxy's /metrics, as Prometheus would read it."""

from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from e2e.harness.waiting import settles


class Scrape:
    def __init__(self, text):
        families = list(text_string_to_metric_families(text))
        self.text, self.samples = text, [it for family in families for it in family.samples]
        assert len({it.name for it in families}) == len(families)
        assert len({(it.name, *sorted(it.labels.items())) for it in self.samples}) == len(
            self.samples
        )

    def by(self, name, *labels, **wanted):
        """The sums that are not 0, by the values of `labels`, joined with spaces."""
        sums = Counter()
        for it in self.samples:
            if it.name == name and wanted.items() <= it.labels.items():
                sums[" ".join(it.labels[label] for label in labels)] += it.value
        return dict(+sums)

    def total(self, name, **wanted):
        return sum(self.by(name, **wanted).values())


async def scrape(proxy):
    status, text = await proxy.page("/metrics")
    assert status == 200, text
    return Scrape(text)


async def measures(proxy, name, labels, expected, **wanted):
    """Waits until a family has these sums by `labels`."""

    async def sums():
        return (await scrape(proxy)).by(name, *labels.split(), **wanted)

    await settles(sums, expected)
