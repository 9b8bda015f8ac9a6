-- Closes a route whose protection cannot be enforced. Its spec says why.

return {
    ---@param spec {reason: string}
    compile = function(spec)
        error(spec.reason, 0)
    end,
}
