"""The snapshot's `admission` part: the policies in use, and which backend has which."""

from collections.abc import Set

from fairkeel.model.config import (
    Config,
    Entry,
    FlowKey,
    FlowPolicy,
    FlowSchema,
    HeaderTest,
    Level,
)
from fairkeel.model.encoding import Object, without_nulls
from fairkeel.model.flow.in_use import policies_in_use
from fairkeel.model.networks import render_networks


def render_admission(config: Config) -> Object | None:
    in_use = policies_in_use(config)
    if not in_use:
        return None
    return {
        "policies": {name: _policy(it.policy) for name, it in in_use.items()},
        "backends": {
            backend: without_nulls(policy=name, uses=bool(config.backends[backend].uses) or None)
            for name, it in in_use.items()
            for backend in it.backends
        },
    }


def _policy(policy: FlowPolicy) -> Object:
    return without_nulls(
        seats=policy.seats,
        seats_per_endpoint=policy.seats_per_endpoint,
        dry_run=policy.dry_run,
        show_keys=policy.show_keys,
        headers=policy.response_headers,
        levels={name: _level(level) for name, level in policy.levels.items()},
        schemas=[_schema(schema) for schema in policy.schemas],
    )


def _level(level: Level) -> Object:
    return without_nulls(
        exempt=level.exempt,
        shares=level.shares,
        lendable=level.lendable_percent,
        borrowing=level.borrowing_percent,
        priority=level.priority,
        flow_seats=level.max_seats_per_flow,
        queue=level.queue_length,
        waiters=level.max_waiters,
        timeout=level.queue_timeout_s,
    )


def _schema(schema: FlowSchema) -> Object:
    return without_nulls(
        name=schema.name,
        level=schema.level,
        width=schema.width,
        streams=schema.streams,
        fair_by=[_flow_key(key) for key in schema.fair_by],
        match=None if schema.match is None else [_entry(entry) for entry in schema.match],
    )


def _flow_key(key: FlowKey) -> Object:
    return without_nulls(source=key.key.source, name=key.key.name, pattern=key.pattern)


def _entry(entry: Entry) -> Object:
    return without_nulls(
        methods=_sorted(entry.methods),
        hosts=_sorted(entry.hosts),
        prefixes=_sorted(entry.prefixes),
        path_regex=entry.path_regex,
        ranges=None if entry.ranges is None else render_networks(entry.ranges),
        headers=[_header_test(test) for test in entry.headers] or None,
        **{"not": entry.negated and _entry(entry.negated)},
    )


def _header_test(test: HeaderTest) -> Object:
    return without_nulls(
        name=test.name,
        equals=_sorted(test.equals),
        contains=_sorted(test.contains),
        regex=test.regex,
        present=test.present,
    )


def _sorted(values: Set[str] | None) -> list[str] | None:
    return None if values is None else sorted(values)
