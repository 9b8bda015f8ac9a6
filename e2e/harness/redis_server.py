import redis

from e2e.harness.ports import free_port
from e2e.harness.process import Process
from e2e.harness.waiting import until


class RedisServer(Process):
    """Keeps nothing across a restart, unless a test calls SAVE."""

    def __init__(self, folder, password=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(
            "127.0.0.1", self.port, password=password, decode_responses=True, retry=None
        )
        argv = ["redis-server", "--port", self.port, "--bind", "127.0.0.1", "--save", ""]
        argv += ["--dir", folder, *(["--requirepass", password] if password else [])]
        super().__init__(argv, folder / "redis.log")

    def answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    async def up(self):
        self.start()
        await until(self.answers)
        return self

    def kill(self):
        self.client.close()
        super().kill()
