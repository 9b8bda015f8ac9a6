local paths = require("fairkeel.routing.path")

local normalise = paths.normalise

describe("path normalisation", function()
    for target, expected in pairs({
        ["/"] = { "/" },
        ["?x"] = { "/" },
        ["/a/b?c=/../%2e#"] = { "/a/b" },
        ["/a%20b/%41"] = { "/a b/A" },
        ["//a///b/"] = { "/a/b/" },
        ["/a%2F%2Fb"] = { "/a/b" },
        ["/.well-known/..a/a.."] = { "/.well-known/..a/a.." },
        ["/%252e%252e"] = { "/%2e%2e" },
        ["/a/./b/../c%2Fd?q"] = { "/a/c/d", "/a/c%2Fd?q" },
        ["/a/b/.."] = { "/a/", "/a/" },
        ["/a//../b"] = { "/b", "/b" },
        ["/../.."] = { "/", "/" },
        ["/a/%2e%2E/b"] = {},
        ["/a/.%2e"] = {},
        ["/a%2f..%2fb"] = {},
        ["/a#b"] = {},
    }) do
        it("of " .. target, function()
            assert.same(expected, { normalise(target) })
        end)
    end

    it("matches on the path that the backend will find in what it is sent", function()
        math.randomseed(1)
        local pieces, accepted = { "/", "/", "a", ".", "..", "%2e", "%2F", "%61" }, 0
        for _ = 1, 5000 do
            local target = "/"
            for _ = 1, math.random(8) do
                target = target .. pieces[math.random(#pieces)]
            end
            local path, forward = normalise(target)
            if path then
                accepted = accepted + 1
                assert.same({ path }, { normalise(forward or target) })
                assert.is_nil((path .. "/"):find("/%.%.?/") or path:find("//"), target)
            end
        end
        assert.is_true(accepted > 2000)
    end)
end)

describe("the client's spelling of a piece of the path", function()
    it("means that piece, and with its neighbours makes up the whole", function()
        math.randomseed(1)
        local pieces = { "/", "a", "%2F", "%2f", "%61", "%25", "2F", "%C3%A9" }
        for _ = 1, 3000 do
            local raw = "/"
            for _ = 1, math.random(8) do
                raw = raw .. pieces[math.random(#pieces)]
            end
            local path = normalise(raw)
            local first = math.random(#path)
            local last = math.random(first - 1, #path)
            local piece = paths.spelling(raw, first, last)
            assert.equal(path:sub(first, last), (paths.decode(piece):gsub("//+", "/")))
            local before = paths.spelling(raw, 1, first - 1)
            assert.equal(raw, before .. piece .. paths.spelling(raw, last + 1, #path))
        end
    end)
end)
