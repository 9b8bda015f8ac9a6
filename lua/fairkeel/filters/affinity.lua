return {
    compile = function()
        error("not built yet", 0)
    end,
}
