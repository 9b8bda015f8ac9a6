-- Every filter, by its field in the file. The control plane puts them in order.
local address_list = require("fairkeel.filters.address_list")

---@type table<string, fairkeel.FilterKind>
return {
    affinity = require("fairkeel.filters.affinity"),
    allow = address_list(true),
    basicAuth = require("fairkeel.filters.basic_auth"),
    buffering = require("fairkeel.filters.buffering"),
    canary = require("fairkeel.filters.canary"),
    clientCertificate = require("fairkeel.filters.client_certificate"),
    closed = require("fairkeel.filters.closed"),
    cors = require("fairkeel.filters.cors"),
    deny = address_list(false),
    errorPages = require("fairkeel.filters.error_pages"),
    externalAuth = require("fairkeel.filters.external_auth"),
    fallback = require("fairkeel.filters.fallback"),
    hsts = require("fairkeel.filters.hsts"),
    httpsRedirect = require("fairkeel.filters.https_redirect"),
    maxBodySize = require("fairkeel.filters.max_body_size"),
    rateLimit = require("fairkeel.filters.rate_limit"),
    redirect = require("fairkeel.filters.redirect"),
    requestHeaders = require("fairkeel.filters.request_headers"),
    responseHeaders = require("fairkeel.filters.response_headers"),
    rewrite = require("fairkeel.filters.rewrite"),
    upstreamHost = require("fairkeel.filters.upstream_host"),
}
