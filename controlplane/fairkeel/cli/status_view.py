"""The status document, for people."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import click

from fairkeel.cli.columns import aligned, time_left
from fairkeel.cli.policy_view import print_policy
from fairkeel.cli.problems import COLOURS
from fairkeel.model.problem import Problem, printable, shortened

# So many proxies are named on one line; --json has them all.
_MOST_LISTED = 6


def print_status(status: dict[str, Any]) -> None:
    for label, line, colour in summary(status):
        click.secho(f"{label:<10}", bold=True, nl=False)
        click.secho(printable(line), fg=colour or None)
    for line, colour in complaints(status):
        click.secho(line, fg=colour)
    for standby in status.get("standbys", ()):
        click.secho(f"{'Standby':<10}", bold=True, nl=False)
        click.secho(describe_standby(standby), fg="yellow" if standby["differs"] else None)

    if rows := proxy_rows(status):
        title, *lines = aligned([("", "Proxy", "Snapshot", "Active", ""), *rows], "<<>><")
        click.secho(f"\n{title}", bold=True)
        click.echo("\n".join(lines))
    numbers = proxy_numbers(status)
    for name, backend in status["backends"].items():
        _print_backend(name, backend, numbers)
    if certificates := status.get("certificates"):
        _print_certificates(certificates)
    for name, policy in (status.get("policies") or {}).items():
        print_policy(name, policy)


def summary(status: dict[str, Any]) -> list[tuple[str, str, str]]:
    """Labels and texts, with a colour for those that tell of trouble."""
    snapshot, config, redis = status["snapshot"], status["config"], status["redis"]
    version = f"version {snapshot['version']} ({snapshot['digest'][:12]})" if snapshot else "none"
    verdict = "valid" if config["ok"] else "has errors; the last good configuration is kept"
    if config["ok"] and any(it["severity"] == "error" for it in config["problems"]):
        verdict = "in service, except for the objects with errors"
    if not config["published"]:
        verdict += "; differs from the published snapshot"
    link = "connected" if redis["connected"] else "not connected"
    if "error" in redis:
        link += f": {redis['error']}"
    return [
        ("Role", status["role"], ""),
        ("Snapshot", version, ""),
        ("Redis", link, "red" if "error" in redis else ""),
        ("Proxies", *_fleet_summary(status["fleet"], snapshot)),
        ("Routes", str(status["routes"]), ""),
        ("Config", f"{config['source']}: {verdict}", "" if config["ok"] else "red"),
    ]


def _fleet_summary(fleet: Any, snapshot: Any) -> tuple[str, str]:
    if not fleet:
        return "unknown without Redis", "red"
    if not fleet["proxies"]:
        return "none reports", "yellow"
    behind = sum(_is_behind(proxy, snapshot) for proxy in fleet["proxies"])
    count = f"{len(fleet['proxies'])}{'' if fleet['complete'] else ' so far'}"
    return (f"{count}, {behind} behind", "yellow") if behind else (count, "")


def _is_behind(proxy: Any, snapshot: Any) -> bool:
    return bool(snapshot and proxy["version"] < snapshot["version"])


def complaints(status: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The problems of the configuration, the overrides and the proxies, each with its colour."""
    for it in status["config"]["problems"]:
        problem = Problem(it["severity"], it["source"], it["line"], it["field"], it["message"])
        yield str(problem), COLOURS[problem.severity]
    for name in status["overrides"]["damaged"]:
        yield f"warning: the override {shortened(name)} is damaged", "yellow"
    found = defaultdict(list)
    for number, proxy in enumerate(_proxies(status), 1):
        for key, message in proxy.get("problems", {}).items():
            found[key].append((f"#{number}", message))
    for key, places in sorted(found.items()):
        numbers, messages = zip(*places, strict=True)
        yield printable(f"{key} on proxy {some(numbers)}: {messages[0]}"), "red"


def describe_standby(standby: Any) -> str:
    note = ": its configuration differs from the publisher's" if standby["differs"] else ""
    return shortened(standby["name"]) + note


def _proxies(status: dict[str, Any]) -> Sequence[Any]:
    return status["fleet"]["proxies"] if status["fleet"] else ()


def proxy_numbers(status: dict[str, Any]) -> dict[str, int]:
    return {proxy["name"]: number for number, proxy in enumerate(_proxies(status), 1)}


def proxy_rows(status: dict[str, Any]) -> list[tuple[str, str, object, int, str]]:
    return [
        (
            f"#{number}",
            shortened(proxy["name"]),
            proxy["version"] or "?",
            proxy["active"],
            "behind" if _is_behind(proxy, status["snapshot"]) else "",
        )
        for number, proxy in enumerate(_proxies(status), 1)
    ]


def _print_backend(name: str, backend: Any, numbers: Mapping[str, int]) -> None:
    endpoints = backend["endpoints"]
    rows = [
        (
            f"  {address}",
            it["weight"],
            "?" if it["active"] is None else it["active"],
            _busiest(it["proxies"], numbers),
        )
        for address, it in endpoints.items()
    ]
    titles = (f"{name} ({backend['algorithm']})", "Weight", "Active", "By proxy")
    title, *lines = aligned([titles, *rows], "<>><")
    click.secho(f"\n{title}", bold=True)
    if not endpoints:
        click.echo("  (none)")
    for line, (address, endpoint) in zip(lines, endpoints.items(), strict=True):
        click.echo(line)
        for note, colour in endpoint_notes(address, endpoint, numbers):
            click.secho(f"    {printable(note)}", fg=colour)


def _print_certificates(certificates: Sequence[Any]) -> None:
    now, rows = datetime.now(UTC), []
    for it in certificates:
        expires = datetime.fromisoformat(it["expires"])
        left = time_left((expires - now).total_seconds()) if expires > now else "expired"
        hosts = ["(default)"] * it["default"] + it["hosts"]
        serves = "its names" if hosts == it["names"] else some(hosts)
        rows.append((f"  {some(it['names']) or '(no name)'}", expires.date(), left, serves))
    title, *lines = aligned([("Certificates", "Expires", "Left", "Serves"), *rows], "<<><")
    click.secho(f"\n{title}", bold=True)
    for line, (_, _, left, _) in zip(lines, rows, strict=True):
        click.secho(line, fg="red" if left == "expired" else None)


def _busiest(counts: Mapping[str, int], numbers: Mapping[str, int]) -> str:
    names = sorted(counts, key=lambda name: (-counts[name], numbers[name]))
    return some([f"#{numbers[name]}:{counts[name]}" for name in names])


def endpoint_notes(
    name: str, endpoint: Any, numbers: Mapping[str, int]
) -> Iterator[tuple[str, str]]:
    if tracked := endpoint["tracked"]:
        left = tracked["expiresIn"]
        until = "until cleared" if left is None else f"for another {time_left(left)}"
        yield f"tracked weight, {until}; configured: {tracked['configured']}", "cyan"

    where = defaultdict(list)
    for it in endpoint["out"]:
        where[it["address"], it["reason"]].append(f"#{numbers[it['proxy']]}")
    for (address, reason), proxies in sorted(where.items()):
        subject = "" if address == name else f"{shortened(address)} "
        place = "every proxy" if len(proxies) == len(numbers) else some(proxies)
        yield f"{subject}{shortened(reason)} on {place}", "red"


def some(items: Sequence[str]) -> str:
    rest = len(items) - _MOST_LISTED
    return " ".join(items[:_MOST_LISTED]) + (f" +{rest} more" if rest > 0 else "")
