---@class fairkeel.AuthClient
return {
    new = function()
        return {}
    end,
}
