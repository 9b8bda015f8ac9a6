"""`fairkeel check`: validates configuration files, and reviews Kubernetes manifests."""

import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fairkeel.cli.cluster import _parse_name, _reference
from fairkeel.cli.problems import print_problems
from fairkeel.cli.review_view import review_json, review_text
from fairkeel.cli.values import Parsed
from fairkeel.model.problem import printable
from fairkeel.sources.file import Loaded, load, load_stream, parse, with_certificates
from fairkeel.sources.manifests.documents import MAX_BYTES, is_manifest
from fairkeel.sources.manifests.review import review_manifests

_FOR_MANIFESTS = ("classes", "configmap", "namespace", "strict", "verbose")


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "--ingress-class",
    "classes",
    metavar="NAME",
    multiple=True,
    help="Check only this class's Ingresses. Repeatable.",
)
@click.option("--configmap", type=_reference("ConfigMap"), help="The ConfigMap of ingress-nginx.")
@click.option(
    "--namespace",
    "-n",
    type=Parsed("NAME", _parse_name),
    default="default",
    help="Of the objects that name none.",
)
@click.option("--strict", is_flag=True, help="Fail on differences from ingress-nginx too.")
@click.option("--verbose", "-v", is_flag=True, help="Show each Ingress in full.")
def check(files: tuple[str, ...], as_json: bool, strict: bool, verbose: bool, **scope: Any) -> None:
    """Validate configuration files, or review Kubernetes manifests; - is standard input.

    Manifests are read together. The report says what each Ingress would do differently from
    ingress-nginx. The options other than --json are for manifests.

    Exits with 1 if a file has an error, or if something is unsupported or would be closed.
    Warnings and differences alone leave it at 0.
    """
    results, manifests = _load(files)
    if results and not manifests and any(it.config for it in results.values()):
        _refuse_manifest_options()
    review = review_manifests(manifests, **scope) if manifests else None
    ok = all(loaded.config is not None for loaded in results.values())
    ok = ok and (not review or review.passes(strict=strict))
    if as_json:
        reports = [_as_json(source, loaded) for source, loaded in results.items()]
        more = {"manifests": review_json(review)} if review else {}
        click.echo(json.dumps({"ok": ok, "files": reports, **more}, indent=2))
    else:
        for source, loaded in results.items():
            print_problems(loaded.problems)
            if loaded.config is not None:
                click.echo(f"{printable(source)}: OK ({_summary(loaded)})")
        if review:
            *lines, last = review_text(review, is_verbose=verbose)
            click.echo("\n".join(lines), nl=bool(lines))
            print_problems(review.problems)
            click.echo(last)
    sys.exit(0 if ok else 1)


def _load(files: tuple[str, ...]) -> tuple[dict[str, Loaded], dict[str, bytes]]:
    """The configuration files, and the manifests' text. Each is read once, as it may be a pipe."""
    contents = {name: _read(name) for name in dict.fromkeys(files)}
    signs = {name: it is not None and is_manifest(it) for name, it in contents.items()}
    has_manifests, results, manifests = any(signs.values()), {}, {}
    for name, content in contents.items():
        path = Path(name)
        source = "<stdin>" if name == "-" else str(path)
        if content is None:
            results[source] = load(path)
        elif has_manifests and signs[name] is not False:  # Helm writes empty files too.
            manifests[source] = content
        elif name == "-":
            results[source] = load_stream(io.BytesIO(content), source)
        else:
            results[source] = with_certificates(parse(content, source), path.parent, {})
    return results, manifests


def _read(name: str) -> bytes | None:
    try:
        with click.open_file(name, "rb") as stream:
            return bytes(stream.read(MAX_BYTES + 1))
    except OSError:
        return None


def _refuse_manifest_options() -> None:
    context = click.get_current_context()
    for param in context.command.params:
        is_given = context.get_parameter_source(str(param.name)) is ParameterSource.COMMANDLINE
        if is_given and param.name in _FOR_MANIFESTS:
            raise click.UsageError(f"{param.opts[0]} is for Kubernetes manifests only.")


def _counts(loaded: Loaded) -> dict[str, int]:
    if (config := loaded.config) is None:
        return {}
    return {
        "routes": len(config.routes),
        "backends": len(config.backends),
        "endpoints": sum(len(backend.endpoints) for backend in config.backends.values()),
    }


def _summary(loaded: Loaded) -> str:
    counts = _counts(loaded) | ({"warnings": len(loaded.problems)} if loaded.problems else {})
    return ", ".join(
        f"{count} {noun.removesuffix('s') if count == 1 else noun}"
        for noun, count in counts.items()
    )


def _as_json(source: str, loaded: Loaded) -> dict[str, object]:
    return {
        "source": source,
        "ok": loaded.config is not None,
        **_counts(loaded),
        "problems": [asdict(problem) for problem in loaded.problems],
    }
