import itertools
import re

from e2e.harness.control import Control
from e2e.harness.dns_server import DnsServer
from e2e.harness.ports import free_port, release_ports
from e2e.harness.process import FAIRKEEL, Process
from e2e.harness.proxy import Proxy
from e2e.harness.redis_server import RedisServer
from fairkeel.demo.echo import Echo

_FAULT = re.compile(r"stack traceback|Traceback \(most|failed to run \w+_by_lua|on signal (6|11)")


class Lab:
    """Starts the parts of one scenario, and ends all of them afterwards."""

    def __init__(self, folder):
        self.folder = folder
        self.expects_faults = False
        self._numbers = itertools.count(1)
        self._processes = []
        self._closables = []

    def subfolder(self, kind):
        folder = self.folder / f"{kind}-{next(self._numbers)}"
        folder.mkdir()
        return folder

    def keep(self, closable):
        self._closables.append(closable)
        return closable

    def process(self, argv, **options):
        """Not yet started."""
        self._processes.append(Process(argv, self.subfolder("process") / "output", **options))
        return self._processes[-1]

    async def echo(self, name, host="127.0.0.1", port=None, **settings):
        echo = self.keep(Echo(name, **settings))
        await echo.start(host, port or free_port())
        return echo

    async def echoes(self, names, **settings):
        """One for each letter of `names`, or that many."""
        names = [f"e{index}" for index in range(names)] if isinstance(names, int) else names
        return [await self.echo(name, **settings) for name in names]

    async def dns(self):
        return self.keep(await DnsServer().start())

    async def redis(self, password=None):
        self._processes.append(server := RedisServer(self.subfolder("redis"), password))
        return await server.up()

    def new_proxy(self, command, *flags, workers=4, control=None):
        """Not yet started."""
        proxy = self.keep(Proxy())
        proxy.control, proxy.state = control, self.subfolder("state")
        common = ["--listen", proxy.address, "--status", proxy.status_address]
        common += ["--state-dir", proxy.state, "--workers", workers, "--access-log", "off"]
        proxy.process = self.process([*FAIRKEEL, command, *common, *flags])
        return proxy

    def _new_control(self, config):
        return self.keep(Control(self.subfolder("config") / "fairkeel.yaml", config))

    async def run(self, config, *flags, workers=4):
        """`fairkeel run`, ready."""
        control = self._new_control(config)
        proxy = self.new_proxy("run", *control.flags, *flags, workers=workers, control=control)
        control.process = proxy.process
        return await proxy.up()

    def control(self, config, redis_url, *flags):
        """`fairkeel control`, started."""
        control = self._new_control(config)
        argv = [*FAIRKEEL, "control", *control.flags, "--redis", redis_url, *flags]
        control.process = self.process(argv).start()
        return control

    async def proxy(self, redis_url, *flags, workers=4, control=None):
        """`fairkeel proxy`, ready."""
        flags = ("--redis", redis_url, *flags)
        return await self.new_proxy("proxy", *flags, workers=workers, control=control).up()

    async def close(self):
        started = [process for process in self._processes if process.popen]
        for process in reversed(started):
            process.kill()
        for closable in reversed(self._closables):
            await closable.close()
        release_ports()
        for process in started:
            output = process.output()
            print(f"--- {' '.join(process.argv)}\n{output[-3000:]}")
            fault = _FAULT.search(output)
            assert self.expects_faults or not fault, output[max(fault.start() - 500, 0) :][:3000]
