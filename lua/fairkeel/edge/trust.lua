-- Authorities for client certificates. A handshake only collects the client's chain, and each
-- route checks it against its own authorities: a handshake's verdict would not say whose it was.
local ffi = require("ffi")
local get_request = require("resty.core.base").get_request

local C = require("fairkeel.edge.native")({
    -- Newer modules take the second argument; older ones ignore it.
    "void *ngx_http_lua_ffi_get_req_ssl_pointer(void *, const char **)",
    "void ngx_ssl_remove_cached_session(void *, void *)",
    "int ASN1_TIME_diff(int *, int *, const void *, const void *)",
    "void *BIO_new_mem_buf(const char *, int)",
    "int BIO_free(void *)",
    "void ERR_clear_error(void)",
    "int OPENSSL_sk_num(const void *)",
    "void *OPENSSL_sk_value(const void *, int)",
    "void *PEM_read_bio_X509(void *, void *, void *, void *)",
    "void *PEM_read_bio_X509_CRL(void *, void *, void *, void *)",
    "int SSL_add_client_CA(void *, void *)",
    "void SSL_set_client_CA_list(void *, void *)",
    "void *SSL_get_SSL_CTX(const void *)",
    "void *SSL_get_peer_cert_chain(const void *)",
    "int SSL_get_security_level(const void *)",
    "void *SSL_get_session(const void *)",
    "int SSL_get_verify_mode(const void *)",
    "void *SSL_SESSION_get0_peer(void *)",
    "int SSL_SESSION_set1_id_context(void *, const char *, unsigned int)",
    "void X509_free(void *)",
    "void X509_CRL_free(void *)",
    "void *X509_get_subject_name(const void *)",
    "const void *X509_get0_notAfter(const void *)",
    "int i2d_X509_NAME(const void *, void *)",
    "void *X509_STORE_new(void)",
    "void X509_STORE_free(void *)",
    "int X509_STORE_add_cert(void *, void *)",
    "int X509_STORE_add_crl(void *, void *)",
    "int X509_STORE_set_flags(void *, unsigned long)",
    "void *X509_STORE_CTX_new(void)",
    "void X509_STORE_CTX_free(void *)",
    "int X509_STORE_CTX_init(void *, void *, void *, void *)",
    "int X509_STORE_CTX_set_default(void *, const char *)",
    "void X509_STORE_CTX_set_depth(void *, int)",
    "void *X509_STORE_CTX_get0_param(void *)",
    "void *X509_STORE_CTX_get0_chain(void *)",
    "int X509_STORE_CTX_get_error(void *)",
    "void X509_VERIFY_PARAM_set_auth_level(void *, int)",
    "int X509_verify_cert(void *)",
    "const char *X509_verify_cert_error_string(long)",
})

local CHECK_EVERY_CRL = 0x4 + 0x8
local UNSPECIFIED_ERROR = 1
local DAY_S = 86400
-- Clients refuse a long list of authorities. With none, they offer whatever they have.
local MOST_NAME_BYTES = 8192
local NO_SERVERS_CONTEXT = "fairkeel: not to be resumed"

---What a connection has shown.
---@class fairkeel.Proof
---@field was_asked boolean
---@field is_given? boolean
---@field code? integer OpenSSL's, if the certificate was refused.
---@field reason? string
---@field lasts_s? number Until a certificate in the chain expires.

---@class fairkeel.Trust
---@field private store ffi.cdata*
---@field private depth integer
---@field package authorities ffi.cdata*[]
local Trust = {}
Trust.__index = Trust

---@param is_ok boolean
local function check(is_ok)
    if not is_ok then
        C.ERR_clear_error()
        error("OpenSSL cannot use the authorities", 0)
    end
end

---@param pointer ffi.cdata*
---@param free function
---@return ffi.cdata*
local function owned(pointer, free)
    check(pointer ~= nil)
    return ffi.gc(pointer, free)
end

---@param pem string
---@param read function
---@param free function
---@return ffi.cdata*
local function parse(pem, read, free)
    local source = C.BIO_new_mem_buf(pem, #pem)
    check(source ~= nil)
    local parsed = read(source, nil, nil, nil)
    C.BIO_free(source)
    return owned(parsed, free)
end

---@return ffi.cdata*
local function current_connection()
    local ssl = C.ngx_http_lua_ffi_get_req_ssl_pointer(get_request(), ffi.new("const char *[1]"))
    assert(ssl ~= nil, "the connection has no TLS")
    return ssl
end

---@param certificates string[] In PEM.
---@param crls string[] In PEM.
---@param depth integer
---@return fairkeel.Trust
function Trust.new(certificates, crls, depth)
    local store, authorities = owned(C.X509_STORE_new(), C.X509_STORE_free), {}
    for i, pem in ipairs(certificates) do
        authorities[i] = parse(pem, C.PEM_read_bio_X509, C.X509_free)
        check(C.X509_STORE_add_cert(store, authorities[i]) == 1)
    end
    for _, pem in ipairs(crls) do
        local crl = parse(pem, C.PEM_read_bio_X509_CRL, C.X509_CRL_free)
        check(C.X509_STORE_add_crl(store, crl) == 1)
        check(C.X509_STORE_set_flags(store, CHECK_EVERY_CRL) == 1)
    end
    return setmetatable({ store = store, depth = depth, authorities = authorities }, Trust)
end

---@param trusts fairkeel.Trust[]
---@return table<string, ffi.cdata*>? authorities Each of them once; nil if they are too many.
local function to_be_named(trusts)
    local named, bytes = {}, 0
    for _, trust in ipairs(trusts) do
        for _, authority in ipairs(trust.authorities) do
            local subject = C.X509_get_subject_name(authority)
            local encoded = ffi.new("char[?]", C.i2d_X509_NAME(subject, nil))
            local name =
                ffi.string(encoded, C.i2d_X509_NAME(subject, ffi.new("char *[1]", encoded)))
            bytes, named[name] = bytes + (named[name] and 0 or #name), authority
            if bytes > MOST_NAME_BYTES then
                return nil
            end
        end
    end
    return named
end

---For a handshake that asks for a certificate.
---@param trusts fairkeel.Trust[] Those whose authorities the client is told of.
---@return boolean ok
function Trust.prepare_handshake(trusts)
    local ssl = current_connection()
    C.SSL_set_client_CA_list(ssl, nil)
    for _, authority in pairs(to_be_named(trusts) or {}) do
        if C.SSL_add_client_CA(ssl, authority) ~= 1 then
            return false
        end
    end
    -- A stored session lacks the client's intermediates. One of a foreign context is a cache miss.
    local session = C.SSL_get_session(ssl)
    return C.SSL_SESSION_set1_id_context(session, NO_SERVERS_CONTEXT, #NO_SERVERS_CONTEXT) == 1
end

---@param chain ffi.cdata*
---@return number seconds
local function time_left(chain)
    local least, days, seconds = math.huge, ffi.new("int[1]"), ffi.new("int[1]")
    for i = 0, C.OPENSSL_sk_num(chain) - 1 do
        local ends = C.X509_get0_notAfter(C.OPENSSL_sk_value(chain, i))
        local is_read = C.ASN1_TIME_diff(days, seconds, nil, ends) == 1
        -- OpenSSL rounds the present down.
        least = math.min(least, is_read and days[0] * DAY_S + seconds[0] - 1 or 0)
    end
    return least
end

---Checks the current request's connection, by the rules of OpenSSL's own handshake.
---@return fairkeel.Proof
function Trust:examine()
    local ssl = current_connection()
    local session = C.SSL_get_session(ssl)
    if C.SSL_get_verify_mode(ssl) == 0 then
        -- Or the client would resume it, and never be asked.
        C.ngx_ssl_remove_cached_session(C.SSL_get_SSL_CTX(ssl), session)
        return { was_asked = false }
    end
    local leaf = C.SSL_SESSION_get0_peer(session)
    if leaf == nil then
        return { was_asked = true }
    end
    local job = C.X509_STORE_CTX_new()
    check(job ~= nil)
    local is_ready = C.X509_STORE_CTX_init(job, self.store, leaf, C.SSL_get_peer_cert_chain(ssl))
            == 1
        and C.X509_STORE_CTX_set_default(job, "ssl_client") == 1
    local proof = { was_asked = true, is_given = true, code = UNSPECIFIED_ERROR }
    if is_ready then
        local level = C.SSL_get_security_level(ssl)
        C.X509_VERIFY_PARAM_set_auth_level(C.X509_STORE_CTX_get0_param(job), level)
        C.X509_STORE_CTX_set_depth(job, self.depth)
        if C.X509_verify_cert(job) == 1 then
            proof.code, proof.lasts_s = nil, time_left(C.X509_STORE_CTX_get0_chain(job))
        else
            proof.code = math.max(C.X509_STORE_CTX_get_error(job), UNSPECIFIED_ERROR)
        end
    end
    proof.reason = proof.code and ffi.string(C.X509_verify_cert_error_string(proof.code))
    C.X509_STORE_CTX_free(job)
    C.ERR_clear_error()
    return proof
end

return Trust
