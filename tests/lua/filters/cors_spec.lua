local Exchange = require("support.exchange")
local cors = require("fairkeel.filters.cors")

describe("CORS", function()
    it("adds Origin to the backend's Vary once, however often it sees an answer", function()
        local state = cors.compile({ origins = { "https://a.test" }, headers = {} })
        for _, case in ipairs({
            { "Accept", "Accept, Origin" },
            { { "Accept", "X-Origin" }, "Accept, X-Origin, Origin" },
            { "accept , origin", "accept , origin" },
        }) do
            local exchange = Exchange.new({ response_headers = { Vary = case[1] } })
            cors.response(state, exchange)
            cors.response(state, exchange)
            assert.same({ Vary = case[2] }, exchange.response_headers)
        end
    end)

    it("goes by the client's Origin, whatever the backend is sent", function()
        local state = cors.compile({ origins = { "https://a.test" }, headers = {} })
        for _, case in ipairs({
            { client = "https://a.test", allowed = "https://a.test" },
            { client = "https://b.test", sent = "https://a.test" },
        }) do
            local exchange = Exchange.new({ request_headers = { origin = case.client } })
            cors.request(state, exchange)
            exchange:set_header("origin", case.sent)
            cors.response(state, exchange)
            assert.equal(case.allowed, exchange:response_header("Access-Control-Allow-Origin"))
        end
    end)
end)
