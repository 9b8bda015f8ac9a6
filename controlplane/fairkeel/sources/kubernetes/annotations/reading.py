"""What annotations and the old controller's ConfigMap come to."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fairkeel.sources.kubernetes.notes import Note

OURS, NGINX = "fairkeel.io/", "nginx.ingress.kubernetes.io/"
PREFIXES = (OURS, NGINX)
SETTING = "ConfigMap key "

# A route that cannot have one of these fields is closed. It goes without any other.
GUARDS = frozenset(
    {"allow", "deny", "basicAuth", "externalAuth", "clientCertificate", "rateLimit"}
    | {"httpsRedirect", "redirect"}
)

Support = Literal["same", "differs", "unsupported"]


@dataclass(frozen=True, slots=True)
class Verdict:
    support: Support
    how: str = ""
    advice: str = ""
    closes: bool = False  # the routes that it applies to answer 503


class Reference(NamedTuple):
    """A Secret or a ConfigMap."""

    name: str  # "name" or "namespace/name"
    form: Literal["auth-file", "auth-map"] = "auth-file"  # only of basic auth's Secret


@dataclass(frozen=True, slots=True)
class Inherited:
    settings: tuple[tuple[str, str], ...] = ()  # the keys that `read_annotations` builds on
    notes: tuple[Note, ...] = ()  # each has its key as the field
    closed: str | None = None  # `Reading.closed` repeats it for each Ingress that inherits it
    request_headers: Reference | None = None
    response_headers: Reference | None = None


NOTHING_INHERITED = Inherited()


@dataclass
class Reading:
    """Fields are spelled as in a file, less whatever needs another object or a path."""

    backend: dict[str, Any] = field(default_factory=dict)
    route: dict[str, Any] = field(default_factory=dict)
    # From a path, such as ("route", "cors", "maxAge") or ("app_root",), to the annotation behind
    # it, or SETTING and the key. A field that is only ingress-nginx's default has none.
    origins: dict[tuple[str, ...], str] = field(default_factory=dict)
    # A bad annotation of ingress-nginx's is only a warning, unless it also sets `closed`.
    notes: list[Note] = field(default_factory=list)
    closed: str | None = None  # why its routes must answer 503
    is_regex: bool = False
    rewrite_target: str | None = None
    forwarded_prefix: str | None = None
    aliases: tuple[str, ...] = ()
    www_redirect: bool = False
    app_root: str | None = None
    redirect_status: int = 308
    default_backend: str | None = None
    service_upstream: bool = False
    canary: dict[str, Any] | None = None
    basic_auth: Reference | None = None
    client_ca: Reference | None = None
    response_headers: Reference | None = None
    auth_headers: Reference | None = None
