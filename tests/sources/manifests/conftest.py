import pytest
import yaml

from fairkeel.sources.manifests.review import review_manifests


class Reviewed:
    """Objects are known by their names. They are listed oldest first, unless they say otherwise."""

    def __init__(self, *manifests, **scope):
        for index, it in enumerate(manifests):
            it["metadata"].setdefault("creationTimestamp", f"{2001 + index}-01-01T00:00:00Z")
        self.review = review_manifests({"in": yaml.safe_dump_all(manifests).encode()}, **scope)
        self.objects = {it.key.name: it for it in self.review.objects}
        self.statuses = {name: it.status for name, it in self.objects.items()}
        self.problems = [str(it) for it in self.review.problems]

    def said(self, name):
        return "\n".join(
            f"{it.level}: {it.field}: {it.how}; {it.example}; {it.advice}"
            for _, it in self.objects[name].findings
        )


@pytest.fixture(scope="session")
def reviewed():
    return Reviewed
