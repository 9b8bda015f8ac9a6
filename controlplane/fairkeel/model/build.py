"""Turns a document of plain values into a configuration, finding all of its problems at once."""

from fairkeel.model.backends import build_backends
from fairkeel.model.budgets.fields import build_budgets, check_budgets
from fairkeel.model.certificate_list import build_certificate_files
from fairkeel.model.config import Config
from fairkeel.model.field import Field, Finding, Report
from fairkeel.model.filters.context import Context, ReadFile, no_files
from fairkeel.model.flow.policies import build_policies, check_policy_references
from fairkeel.model.references import check_references
from fairkeel.model.routes import build_routes
from fairkeel.model.schema import check_schema


def build(
    document: object, read_file: ReadFile = no_files
) -> tuple[Config | None, tuple[Finding, ...]]:
    """`document` is JSON-like, with text keys. There is no configuration if it has an error."""
    report = Report()
    check_schema(document, report)

    root = Field(document, report)
    routes, backends, defaults = root["routes"], root["backends"], root["defaults"]
    context = Context(read_file)
    config = Config(
        routes=build_routes(routes, defaults, context),
        backends=build_backends(backends, defaults),
        flow_policies=build_policies(root["flowPolicies"]),
        budgets=build_budgets(root["budgets"]),
        certificate_files=build_certificate_files(root["certificates"]),
    )
    check_budgets(config, root)
    check_policy_references(root["flowPolicies"], backends, defaults)
    check_references(
        context.references,
        backends,
        kind="backend",
        unused="no route uses this backend" if routes.is_given else None,
    )
    return (config if root.is_sound else None), report.findings
