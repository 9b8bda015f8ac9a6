-- What rules may ask of the running request, and the regular expressions that they use.

-- PCRE's limit counts steps, and one step may scan the whole text.
local LONGEST_TEXT = 8192

local M = {}

---@class fairkeel.Regex
---@field locate fun(text: string, pattern: string, group: integer): integer?, integer?, string?
---Matches at the start. Gives a group's first and last byte (0: the match), or why it gave up.

---One table serves every request, so it holds only until the next yield.
---@type fairkeel.Request
local current = {
    variables = ngx.var,
    host = "",
    path = "",
    header_lines = function(name)
        local lines = ngx.req.get_headers(0)[name]
        return type(lines) == "table" and table.concat(lines, ",") or lines
    end,
}

---@param host string
---@param path string
---@return fairkeel.Request
function M.view(host, path)
    current.host, current.path = host, path
    return current
end

---@type fairkeel.RulesDeps
M.tools = {
    md5 = ngx.md5,
    regex = {
        check = function(pattern)
            return (select(3, ngx.re.find("", pattern)))
        end,
        test = function(text, pattern)
            return ngx.re.find(text, pattern, "jo") ~= nil
        end,
        group = function(text, pattern)
            local first, last = ngx.re.find(text, pattern, "jo", nil, 1)
            return first and text:sub(first, last)
        end,
        locate = function(text, pattern, group)
            if #text > LONGEST_TEXT then
                return nil, nil, "it is longer than " .. LONGEST_TEXT .. " bytes"
            end
            -- "s", or a client could step past ".*$" with an escaped line break.
            local first, last, err = ngx.re.find(text, pattern, "joas", nil, group)
            return first, last, err
        end,
    },
}

return M
