import contextlib
import signal
import subprocess
import sys

import psutil

from e2e.harness.waiting import until

FAIRKEEL = (sys.executable, "-m", "fairkeel")


class Process:
    """A child with both of its outputs in one file."""

    def __init__(self, argv, log, **options):
        self.argv = [str(word) for word in argv]
        self.log = log
        self.options = options
        self.popen = None

    def start(self):
        with self.log.open("ab") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.popen = subprocess.Popen(self.argv, **(streams | self.options))
        return self

    @property
    def pid(self):
        return self.popen.pid

    @property
    def running(self):
        return self.popen.poll() is None

    def output(self):
        return self.log.read_text(errors="replace")

    def family(self):
        """The process and all that descend from it."""
        process = psutil.Process(self.pid)
        return [process, *process.children(recursive=True)]

    def send(self, number):
        self.popen.send_signal(number)

    async def exited(self, timeout=20):
        await until(lambda: not self.running, timeout)
        return self.popen.returncode

    async def stop(self):
        self.send(signal.SIGTERM)
        return await self.exited()

    def kill(self):
        """Ends the whole family at once, as a crash of the machine would."""
        if self.running:
            for process in self.family():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.popen.wait()


def survivors(family):
    """Those of an earlier `family()` that still run. A zombie only waits to be reaped."""
    alive = []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
