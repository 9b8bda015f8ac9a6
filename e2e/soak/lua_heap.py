"""What a worker's Lua really keeps. Its resident size also has garbage and compiled code, and the
latter grows for as long as rare paths turn hot."""

import json

from e2e.harness.waiting import until

_START = 'require("fairkeel").init_worker()'
# The file is in nginx's working folder. Each worker answers once to each number in it.
_SCALES = """
    local answered
    ngx.timer.every(0.2, function()
        local asked = assert(io.open("weigh"))
        local number = asked:read("*n")
        asked:close()
        if number and number ~= answered then
            answered = number
            jit.flush()
            -- Each collection halves the buffers that are too large.
            for _ = 1, 8 do collectgarbage() end
            local answer = assert(io.open("saved/heap-" .. ngx.worker.pid(), "w"))
            answer:write(("[%d, %d]"):format(number, collectgarbage("count") * 1024))
            answer:close()
        end
    end)
"""


class Scales:
    def __init__(self, proxy):
        self._proxy = proxy
        self._work = proxy.state / "proxy/work"
        self._number = 0

    async def install(self):
        (self._work / "weigh").touch(0o644)
        conf = self._proxy.state / "proxy/nginx.conf"
        assert _START in conf.read_text()
        conf.write_text(conf.read_text().replace(_START, _START + _SCALES))
        await self._proxy.reload()

    async def weigh(self):
        """In bytes, by worker. It empties their compiled code."""
        self._number += 1
        (self._work / "weigh").write_text(str(self._number))
        return {pid: await self._answer(pid) for pid in await self._proxy.worker_pids()}

    async def _answer(self, pid):
        file = self._work / f"saved/heap-{pid}"
        await until(lambda: file.exists() and file.read_text().startswith(f"[{self._number},"))
        return json.loads(file.read_text())[1]
