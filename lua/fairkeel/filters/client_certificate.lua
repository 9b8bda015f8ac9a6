-- Checks the connection's certificate against the route's own authorities, for every request.
local host_of = require("fairkeel.sync.keyring").host_of

local FOUND, FORBIDDEN, MISDIRECTED = 302, 403, 421
-- nginx sends these as 400, with a page that says which it is.
local BAD_CERTIFICATE, NO_CERTIFICATE = 495, 496
-- Bounds how late the end of a revocation list is noticed.
local REMEMBERED_FOR_S = 60
-- OpenSSL's codes.
local UNKNOWN_AUTHORITY = { [18] = true, [19] = true, [20] = true, [21] = true, [27] = true }
local UNUSABLE_CRL = { [3] = true, [8] = true, [11] = true, [12] = true }

local M = {}

---@class fairkeel.ClientCertificateSpec
---@field certificates string[]
---@field crls string[]
---@field verify "required"|"optional"|"optionalNoCa"
---@field depth integer
---@field pass_certificate boolean
---@field subject? string A pattern.
---@field error_page? string

---@class fairkeel.ClientCertificate
---@field spec fairkeel.ClientCertificateSpec
---@field trust fairkeel.Trust
---@field key string Tells its verdicts from those of other filters, past and present.
---@field verdicts fairkeel.ExpiringCache
---@field regex fairkeel.Regex

---What holds for all the requests of a connection.
---@class fairkeel.CertificateVerdict
---@field status? integer
---@field verify? string
---@field server_name? string
---@field subject? string
---@field issuer? string
---@field certificate? string

local compiled = 0

---@param spec fairkeel.ClientCertificateSpec
---@param tools fairkeel.FilterTools
---@return fairkeel.ClientCertificate
function M.compile(spec, tools)
    local err = spec.subject and tools.regex.check(spec.subject)
    if err then
        error("matchCn: " .. err, 0)
    end
    compiled = compiled + 1
    return {
        spec = spec,
        trust = tools.credentials.new_trust(spec.certificates, spec.crls, spec.depth),
        key = compiled .. " ",
        verdicts = tools.credentials.verdicts,
        regex = tools.regex,
    }
end

---@param filter fairkeel.ClientCertificate
---@param exchange fairkeel.Exchange
---@param proof? fairkeel.Proof Nil without TLS.
---@return fairkeel.CertificateVerdict
local function judge(filter, exchange, proof)
    local spec, name = filter.spec, proof and exchange:variable("ssl_server_name")
    ---@type fairkeel.CertificateVerdict
    local verdict = { verify = "NONE", server_name = name and name ~= "" and host_of(name) or nil }
    if proof and proof.is_given then
        verdict.verify = proof.code and "FAILED:" .. proof.reason or "SUCCESS"
        verdict.subject = exchange:variable("ssl_client_s_dn")
        verdict.issuer = exchange:variable("ssl_client_i_dn")
        verdict.certificate = spec.pass_certificate and exchange:variable("ssl_client_escaped_cert")
            or nil
        if proof.code and not (spec.verify == "optionalNoCa" and UNKNOWN_AUTHORITY[proof.code]) then
            verdict.status = BAD_CERTIFICATE
        end
        if UNUSABLE_CRL[proof.code] then
            local subject = "clientCertificate " .. exchange.route.host .. exchange.route.path
            exchange:complain(subject, "clients are refused: " .. proof.reason)
        end
    elseif spec.verify == "required" then
        -- A connection from before the route needs replacing. In HTTP/1.1, a 400 closes it.
        local is_stale = proof and verdict.server_name and not proof.was_asked
        local is_http2 = exchange:variable("server_protocol") == "HTTP/2.0"
        verdict.status = is_stale and is_http2 and MISDIRECTED or NO_CERTIFICATE
    end
    if spec.subject and not verdict.status then
        local matches = verdict.subject and filter.regex.test(verdict.subject, spec.subject)
        verdict.status = not matches and FORBIDDEN or nil
    end
    return verdict
end

---@param filter fairkeel.ClientCertificate
---@param exchange fairkeel.Exchange
---@return fairkeel.CertificateVerdict
local function verdict_on(filter, exchange)
    if exchange:variable("https") ~= "on" then
        return judge(filter, exchange, nil)
    end
    -- nginx never gives a number twice, and allows no second handshake on a connection.
    local key = filter.key .. exchange:variable("connection")
    local verdict = filter.verdicts:get(key)
    if not verdict then
        local proof = filter.trust:examine()
        verdict = judge(filter, exchange, proof)
        filter.verdicts:set(key, verdict, math.min(proof.lasts_s or math.huge, REMEMBERED_FOR_S))
    end
    return verdict
end

---@param exchange fairkeel.Exchange
---@param verdict fairkeel.CertificateVerdict
local function tell_backend(exchange, verdict)
    exchange:set_header("ssl-client-verify", verdict.verify)
    exchange:set_header("ssl-client-subject-dn", verdict.subject)
    exchange:set_header("ssl-client-issuer-dn", verdict.issuer)
    exchange:set_header("ssl-client-cert", verdict.certificate)
end

---@param filter fairkeel.ClientCertificate
---@param exchange fairkeel.Exchange
---@return integer? status
function M.request(filter, exchange)
    local verdict = verdict_on(filter, exchange)
    local is_unproven = verdict.status == BAD_CERTIFICATE or verdict.status == NO_CERTIFICATE
    if verdict.server_name and verdict.server_name ~= exchange.host then
        return MISDIRECTED
    elseif is_unproven and filter.spec.error_page then
        exchange:set_response_header("Location", filter.spec.error_page)
        return FOUND
    elseif verdict.status then
        return verdict.status
    end
    tell_backend(exchange, verdict)
end

---@param exchange fairkeel.Exchange
function M.disown(_, exchange)
    tell_backend(exchange, {})
end

return M
