"""What follows from several annotations together."""

from collections.abc import Mapping
from typing import Any

from fairkeel.sources.kubernetes.annotations.reading import NGINX, Reading
from fairkeel.sources.kubernetes.notes import Note

# A backend that trusts these must not get a client's own.
_NO_CERTIFICATE = {"ssl-client-verify": "NONE"} | dict.fromkeys(
    ("ssl-client-subject-dn", "ssl-client-issuer-dn", "ssl-client-cert"), ""
)


def apply(reading: Reading, values: Mapping[str, Any]) -> None:
    """`values` has those of the rows that are on, and None for one that has closed the route."""
    route = reading.route
    reading.is_regex = reading.is_regex or "rewrite-target" in values
    if (redirect := route.get("httpsRedirect")) and not redirect.get("when"):
        route["httpsRedirect"] = False
    elif redirect:
        redirect["status"] = reading.redirect_status
    if "disable-proxy-intercept-errors" in values and "errorPages" in route:
        route["errorPages"] = False
    if "hashBy" in reading.backend:
        reading.backend["algorithm"] = "consistent_hash"
        reading.origins["backend", "algorithm"] = reading.origins["backend", "hashBy"]
    if (canary := reading.canary) and "weight" in canary:
        canary["weight"] = min(canary["weight"], canary.get("weightTotal", 100))
    faults = [it for it in reading.notes if it.field == NGINX + "backend-protocol"]
    if faults and "proxy-ssl-verify" in values:  # Plain HTTP would be verified by nothing.
        reading.closed = reading.closed or str(faults[0])
    _settle_basic_auth(reading, values)
    _settle_client_certificate(reading)


def yield_to_ours(reading: Reading) -> None:
    origin = reading.origins.get(("backend", "hashBy"), "")
    if origin.startswith(NGINX) and reading.backend["algorithm"] != "consistent_hash":
        del reading.backend["hashBy"], reading.origins["backend", "hashBy"]
        message = f"has no effect beside {reading.origins['backend', 'algorithm']}"
        reading.notes.append(Note("warning", "IgnoredAnnotation", origin, message))


def _settle_basic_auth(reading: Reading, values: Mapping[str, Any]) -> None:
    if reading.basic_auth and (form := values.get("auth-secret-type")):
        reading.basic_auth = reading.basic_auth._replace(form=form)
    if values.get("auth-type") is not None and "auth-secret" not in values:
        note = Note("error", "InvalidAnnotation", NGINX + "auth-type", "needs auth-secret")
        reading.notes.append(note)
        reading.closed = reading.closed or str(note)
    if not reading.basic_auth:
        reading.route.pop("basicAuth", None)


def _settle_client_certificate(reading: Reading) -> None:
    field = reading.route.pop("clientCertificate", {})
    if field.get("verify") is False:
        reading.client_ca = None
        reading.route |= {"clientCertificate": False, "requestHeaders": dict(_NO_CERTIFICATE)}
        reading.origins["route", "requestHeaders"] = NGINX + "auth-tls-verify-client"
    elif reading.client_ca:
        reading.route["clientCertificate"] = field
        reading.origins["route", "clientCertificate"] = reading.origins["client_ca",]
