local Exchange = require("support.exchange")
local basic_auth = require("fairkeel.filters.basic_auth")

describe("basic auth", function()
    local checked, tools

    before_each(function()
        local logins = {}
        checked = {}
        tools = {
            credentials = {
                digest = string.reverse,
                decode_base64 = tostring,
                password_matches = function(password, hash)
                    table.insert(checked, hash)
                    if hash ~= "exotic" then
                        return hash == "hash of " .. password
                    end
                end,
                logins = {
                    get = function(_, key)
                        return logins[key]
                    end,
                    set = function(_, key, value)
                        logins[key] = value
                    end,
                },
            },
        }
    end)

    local function try(users, user, password)
        local exchange = Exchange.new({
            variables = { remote_user = user },
            request_headers = { authorization = ("Basic %s:%s"):format(user, password) },
        })
        local auth = basic_auth.compile({ users = users, challenge = "Basic" }, tools)
        return basic_auth.request(auth, exchange) or 200, exchange
    end

    it("computes a right password's hash once, and a wrong one's every time", function()
        for _ = 1, 3 do
            assert.equal(200, (try({ ann = "hash of a" }, "ann", "a")))
            assert.equal(401, (try({ ann = "hash of a" }, "ann", "b")))
        end
        assert.equal(4, #checked)
    end)

    it("does not take a remembered login for a user who has gone", function()
        assert.equal(200, (try({ ann = "hash of a" }, "ann", "a")))
        assert.equal(401, (try({ twin = "hash of a" }, "ann", "a")))
    end)

    it("spends a real user's hash on an unknown name, and always the same one", function()
        local users, used = { ann = "hash of a", bob = "hash of b" }, {}
        for number = 1, 10 do
            checked = {}
            assert.equal(401, (try(users, "user" .. number .. "x", "a")))
            assert.equal(401, (try(users, "user" .. number .. "x", "b")))
            assert.same({ checked[1], checked[1] }, checked)
            used[checked[1]] = true
        end
        assert.same({ ["hash of a"] = true, ["hash of b"] = true }, used)
    end)

    it("refuses, and says why, when the system lacks the kind of hash", function()
        local status, exchange = try({ ann = "exotic" }, "ann", "a")
        assert.equal(401, status)
        assert.matches("cannot compute", exchange.complaints.basicAuth)
    end)
end)
