"""The ConfigMap of ingress-nginx, as what every Ingress inherits."""

from collections.abc import Mapping

from fairkeel.sources.kubernetes.annotations import Inherited, read_annotations
from fairkeel.sources.kubernetes.annotations.table import KEYS
from fairkeel.sources.kubernetes.annotations.verdicts import judge_setting, note_of


def read_configmap(data: Mapping[str, str]) -> Inherited:
    texts = {key: text.strip() for key, text in sorted(data.items()) if text.strip()}
    outcomes = {key: judge_setting(key, text) for key, text in texts.items()}
    # The rest are left out, so that an edit of one has no Ingress read again.
    settings = tuple(
        (key, text)
        for key, text in texts.items()
        if key in KEYS and (KEYS[key].has_effect or outcomes[key].verdict.closes)
    )
    values = {key: it.value for key, it in outcomes.items()}
    return Inherited(
        settings,
        notes=tuple(note_of(key, it, "Setting") for key, it in outcomes.items() if it.fault),
        closed=read_annotations({}, Inherited(settings)).closed,
        request_headers=values.get("proxy-set-headers"),
        response_headers=values.get("add-headers"),
    )
