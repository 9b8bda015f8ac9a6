"""One table of annotations and ConfigMap keys, and the parser that it drives."""

from fairkeel.sources.kubernetes.annotations.parser import (
    annotation_at,
    describe,
    describe_setting,
    read_annotations,
)
from fairkeel.sources.kubernetes.annotations.reading import (
    GUARDS,
    NGINX,
    NOTHING_INHERITED,
    OURS,
    PREFIXES,
    Inherited,
    Reading,
    Reference,
    Support,
    Verdict,
)

__all__ = [
    "GUARDS",
    "NGINX",
    "NOTHING_INHERITED",
    "OURS",
    "PREFIXES",
    "Inherited",
    "Reading",
    "Reference",
    "Support",
    "Verdict",
    "annotation_at",
    "describe",
    "describe_setting",
    "read_annotations",
]
