"""The flags that choose between a file and a cluster, and those that describe the cluster."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fairkeel.cli import values
from fairkeel.cli.flags import flag
from fairkeel.cli.problems import print_problems
from fairkeel.cli.values import Parsed
from fairkeel.model.address import parse_host, split_port
from fairkeel.model.problem import quoted
from fairkeel.sources.kubernetes.objects import NAME, Key
from fairkeel.sources.kubernetes.options import Options

_OPTIONS = (
    "ingress_class",
    "also_serve_classes",
    "configmap",
    "default_backend_service",
    "publish_addresses",
    "publish_service",
    "default_certificate",
    "exclusive_hosts",
    "defaults",
)


def _parse_name(text: str) -> str:
    if not NAME.fullmatch(text):
        raise ValueError(f"{quoted(text)} is not the name of a Kubernetes object")
    return text


def _reference(kind: str) -> Parsed:
    def parse(text: str) -> Key:
        if text.count("/") != 1:
            raise ValueError(f"{quoted(text)} is not NAMESPACE/NAME")
        return Key(kind, *map(_parse_name, text.split("/")))

    return Parsed("NAMESPACE/NAME", parse)


def _parse_published(text: str) -> str:
    if "/" in text or "_" in text or split_port(text)[1] is not None:
        raise ValueError(f"{quoted(text)} must be only an IP address or a host name")
    return parse_host(text)[0].strip("[]").removesuffix(".")


_FLAGS: list[Callable[[Any], Any]] = [
    flag(
        "--config",
        "-c",
        type=Parsed("FILE", values.parse_path),
        help="The configuration. It is watched for changes.",
    ),
    flag(
        "--kubernetes",
        is_flag=True,
        help="Serve a cluster's Ingresses, with the pod's credentials or KUBECONFIG.",
    ),
    flag(
        "--ingress-class",
        type=Parsed("NAME", _parse_name),
        default=Options.ingress_class,
        help="The class of the Ingresses to serve.",
    ),
    flag(
        "--also-serve-class",
        "also_serve_classes",
        type=Parsed("NAME", _parse_name),
        multiple=True,
        help="Another controller's class to serve, without writing its status. Repeatable.",
    ),
    flag(
        "--configmap",
        type=_reference("ConfigMap"),
        help="The ConfigMap of ingress-nginx, whose settings every Ingress inherits.",
    ),
    flag(
        "--default-backend-service",
        type=_reference("Service"),
        help="A Service for error pages, and for requests that match no rule.",
    ),
    flag(
        "--publish-address",
        "publish_addresses",
        type=Parsed("ADDR", _parse_published),
        multiple=True,
        help="An address for the Ingresses' status. Repeatable.",
    ),
    flag(
        "--publish-service",
        type=_reference("Service"),
        help="A Service whose addresses go into the Ingresses' status.",
    ),
    flag(
        "--default-certificate",
        type=_reference("Secret"),
        help="The TLS Secret for hosts that have none.",
    ),
    flag(
        "--exclusive-hosts",
        is_flag=True,
        help="Give each host to the namespace that claimed it first.",
    ),
    flag(
        "--defaults",
        type=Parsed("FILE", values.parse_path),
        help="Holds a configuration's defaults section, for every Ingress.",
    ),
]


def source_flags(command: Callable[..., None]) -> Callable[..., None]:
    for add in reversed(_FLAGS):
        command = add(command)
    return command


def take_source(given: dict[str, Any]) -> Path | Options:
    """Removes these flags' values from `given`."""
    context = click.get_current_context()
    config: Path | None = given.pop("config")
    is_cluster, options = given.pop("kubernetes"), {name: given.pop(name) for name in _OPTIONS}
    if config and is_cluster:
        origins = [context.get_parameter_source(name) for name in ("config", "kubernetes")]
        if origins[0] is origins[1]:
            raise click.UsageError("Give --config or --kubernetes, not both.")
        is_cluster = origins[1] is ParameterSource.COMMANDLINE
    if is_cluster:
        options["defaults"] = _read_defaults(options["defaults"])
        return Options(**options)
    if not config:
        raise click.UsageError("Missing option '--config' / '-c', or '--kubernetes'.")
    for param in context.command.params:
        if param.name in options and options[param.name] not in (None, (), False, param.default):
            raise click.UsageError(f"{param.opts[0]} (or {param.envvar}) needs --kubernetes.")
    return config


def _read_defaults(path: Path | None) -> dict[str, Any]:
    from fairkeel.sources.kubernetes.settings import parse_defaults

    if path is None:
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise click.ClickException(f"cannot read --defaults {path}: {error.strerror}") from None
    defaults, problems = parse_defaults(text, str(path))
    print_problems(problems)
    if defaults is None:
        raise click.exceptions.Exit(1)
    return defaults
