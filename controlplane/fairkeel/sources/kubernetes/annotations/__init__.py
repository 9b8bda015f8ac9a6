"""One table of annotations and ConfigMap keys, and the parser that it drives."""

from fairkeel.sources.kubernetes.annotations.parser import read_annotations
from fairkeel.sources.kubernetes.annotations.reading import (
    GUARDS,
    NGINX,
    NOTHING_INHERITED,
    OURS,
    PREFIXES,
    SETTING,
    Inherited,
    Reading,
    Reference,
    Verdict,
)
from fairkeel.sources.kubernetes.annotations.verdicts import (
    annotation_at,
    describe,
    describe_setting,
)

__all__ = [
    "GUARDS",
    "NGINX",
    "NOTHING_INHERITED",
    "OURS",
    "PREFIXES",
    "SETTING",
    "Inherited",
    "Reading",
    "Reference",
    "Verdict",
    "annotation_at",
    "describe",
    "describe_setting",
    "read_annotations",
]
