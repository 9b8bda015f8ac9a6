---@class fairkeel.Credentials
return {}
