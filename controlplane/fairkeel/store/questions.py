"""Asks the proxies a question through Redis, which all of them can reach."""

import asyncio
import contextlib
import json
import secrets
import time
from collections.abc import Mapping

from fairkeel.store.connection import Connection
from fairkeel.store.errors import StoreError

KEY = "fairkeel:questions"
ANSWER_PREFIX = "fairkeel:answer:"
# Long enough for a proxy to replace a leader that has just died.
PATIENCE_S = 3.0
_KEPT = 16
_TTL_MS = 5000
# Polled, since a blocking call would take one of the connection's turns from the lease.
_POLL_S = 0.01

# Headers can be secrets, so a question reaches neither the append-only file nor a replica.
_ASK = """
redis.set_repl(redis.REPL_NONE)
local entry = redis.call("XADD", KEYS[1], "MAXLEN", ARGV[1], "*", unpack(ARGV, 3))
redis.call("PEXPIRE", KEYS[1], ARGV[2])
return entry
"""
_WITHDRAW = """
redis.set_repl(redis.REPL_NONE)
redis.call("XDEL", KEYS[1], ARGV[1])
"""


class Questions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        # More would push each other out of the stream. Half is left to other control planes.
        self._turns = asyncio.Semaphore(_KEPT // 2)

    async def ask(self, question: Mapping[str, object]) -> str | None:
        """The first answer, or None if no proxy gave one."""
        call, name = self._connection.call, secrets.token_hex(16)
        # Unescaped, so that bytes which are not UTF-8 arrive as they are.
        fields = ("id", name, "question", json.dumps(question, ensure_ascii=False))
        async with self._turns:
            entry = await call("EVAL", _ASK, 1, KEY, _KEPT, _TTL_MS, *fields)
            try:
                return await self._answer(ANSWER_PREFIX + name)
            finally:
                with contextlib.suppress(StoreError):  # It expires anyway.
                    await call("EVAL", _WITHDRAW, 1, KEY, entry)

    async def _answer(self, key: str) -> str | None:
        deadline = time.monotonic() + PATIENCE_S
        answer: str | None = None
        while answer is None and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_S)
            answer = await self._connection.call("LPOP", key)
        return answer
