"""The ConfigMap keys that are about nginx as a whole. Here those are flags, or are fixed."""

from fairkeel.sources.kubernetes.annotations.row import Row, ignored_keys
from fairkeel.sources.kubernetes.annotations.values import FALSE, TRUE


def _flag(keys: str, flags: str, idle: tuple[str, ...] = ()) -> tuple[Row, ...]:
    how = "has no effect"
    return ignored_keys(keys, "differs", how, f"run the proxies with {flags}", idle=idle)


ROWS = (
    *_flag("use-forwarded-headers enable-real-ip", "--trusted-proxy CIDR", FALSE),
    *_flag("proxy-real-ip-cidr", "--trusted-proxy for each range"),
    *_flag("forwarded-for-header", "--real-ip-header NAME", ("x-forwarded-for",)),
    *_flag("use-proxy-protocol", "--proxy-protocol and --trusted-proxy CIDR", FALSE),
    *_flag("compute-full-forwarded-for", "--append-forwarded-for", FALSE),
    *_flag("worker-processes", "--workers N", ("auto",)),
    *_flag("worker-shutdown-timeout", "--drain-timeout", ("240s",)),
    *_flag("bind-address", "--listen and --listen-tls"),
    *_flag("disable-ipv6", "--listen and --listen-tls", FALSE),
    *_flag("access-log-path http-access-log-path", "--access-log PATH"),
    *_flag("disable-access-log disable-http-access-log", "--access-log off", FALSE),
    *_flag(
        "large-client-header-buffers client-header-buffer-size http2-max-field-size "
        "http2-max-header-size grpc-buffer-size-kb",
        "--header-buffer-size, if 32k is too little",
    ),
    *_flag("lua-shared-dicts", "--dict-size"),
    *ignored_keys(
        "allow-snippet-annotations annotations-risk-level annotation-value-word-blocklist",
        "differs",
        "has no effect; snippets are never run, and values are only ever data",
        idle=(*FALSE, "high"),
    ),
    *ignored_keys(
        "allow-cross-namespace-resources",
        "unsupported",
        "an Ingress can name only the Secrets and ConfigMaps of its own namespace",
        "copy them there",
        idle=FALSE,
    ),
    *ignored_keys(
        "strict-validate-path-type global-allowed-response-headers",
        "differs",
        "has no effect; an Ingress is not refused for this",
        idle=FALSE,
    ),
    *ignored_keys(
        "enable-underscores-in-headers",
        "unsupported",
        "request headers with an underscore in their names are dropped",
        "rename them with hyphens",
        idle=FALSE,
    ),
    *ignored_keys(
        "retry-non-idempotent",
        "differs",
        "a POST, PATCH or LOCK that has been sent is never retried",
        idle=FALSE,
    ),
    *ignored_keys(
        "use-gzip gzip-level gzip-types gzip-min-length gzip-disable enable-brotli brotli-level "
        "brotli-types brotli-min-length",
        "unsupported",
        "the proxy compresses nothing",
        "compress in the backend",
        idle=FALSE,
    ),
    *ignored_keys(
        "otlp-collector-host otlp-collector-port otel-service-name otel-sampler otel-sampler-ratio "
        "otel-sampler-parent-based otel-max-queuesize otel-schedule-delay-millis "
        "otel-max-export-batch-size opentelemetry-config",
        "unsupported",
        "the proxy records no spans",
    ),
    *ignored_keys(
        "use-geoip use-geoip2 geoip2-autoreload-in-minutes",
        "unsupported",
        "there are no GeoIP variables",
        idle=FALSE,
    ),
    *ignored_keys(
        "ssl-protocols",
        "unsupported",
        "clients get TLS 1.2 or 1.3",
        idle=("tlsv1.2 tlsv1.3", "tlsv1.3 tlsv1.2"),
    ),
    *ignored_keys(
        "ssl-reject-handshake",
        "differs",
        "a client that names an unknown host gets the default certificate",
        idle=FALSE,
    ),
    *ignored_keys(
        "log-format-upstream log-format-escape-json log-format-escape-none",
        "differs",
        "has no effect; the access log's fields are fixed",
        "choose json or ingress-nginx with --access-log-format",
        idle=FALSE,
    ),
    *ignored_keys(
        "skip-access-log-urls access-log-params error-log-level error-log-path enable-syslog "
        "syslog-host syslog-port",
        "differs",
        "has no effect; every request is logged, and errors go to standard error",
        idle=FALSE,
    ),
    *ignored_keys(
        "server-tokens allow-backend-server-header proxy-add-original-uri-header enable-ocsp "
        "ssl-early-data ssl-session-tickets",
        "differs",
        "is always off",
        idle=FALSE,
    ),
    *ignored_keys(
        "use-http2 generate-request-id ignore-invalid-headers ssl-session-cache",
        "differs",
        "is always on",
        idle=TRUE,
    ),
    *ignored_keys(
        "keep-alive keep-alive-requests client-header-timeout client-body-timeout "
        "upstream-keepalive-connections upstream-keepalive-requests upstream-keepalive-time "
        "upstream-keepalive-timeout max-worker-connections max-worker-open-files "
        "worker-cpu-affinity enable-multi-accept reuse-port http2-max-concurrent-streams "
        "map-hash-bucket-size proxy-headers-hash-bucket-size proxy-headers-hash-max-size "
        "server-name-hash-bucket-size server-name-hash-max-size variables-hash-bucket-size "
        "variables-hash-max-size ssl-buffer-size ssl-dh-param ssl-ecdh-curve "
        "ssl-session-cache-size ssl-session-timeout enable-serial-reloads",
        "differs",
        "has no effect; Fairkeel tunes nginx itself",
    ),
    *ignored_keys(
        "limit-conn-zone-variable",
        "differs",
        "limits are always counted by the client's address",
        idle=("$binary_remote_addr", "$remote_addr"),
    ),
)
