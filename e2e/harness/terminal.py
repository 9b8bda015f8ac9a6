import contextlib
import os
import re
import termios

import pyte


class Terminal:
    """A real pseudo-terminal, and what an emulator makes of the bytes that are sent to it."""

    def __init__(self, columns=80, lines=24):
        self._outside, self.device = os.openpty()
        os.set_blocking(self._outside, False)
        self._modes = termios.tcgetattr(self.device)
        self._screen = pyte.HistoryScreen(columns, lines, history=1000)
        self._stream = pyte.ByteStream(self._screen)
        self.output = bytearray()
        self.resize(columns, lines)

    def resize(self, columns, lines):
        termios.tcsetwinsize(self.device, (lines, columns))
        self._screen.resize(lines, columns)

    def type(self, keys):
        os.write(self._outside, keys.encode())

    def lines(self):
        with contextlib.suppress(BlockingIOError):
            for _ in range(100):
                self.output += (chunk := os.read(self._outside, 1 << 16))
                self._stream.feed(chunk)
        return [line.rstrip() for line in self._screen.display]

    def scrolled_off(self):
        columns = range(self._screen.columns)
        return ["".join(row[x].data for x in columns) for row in self._screen.history.top]

    def shows(self, pattern):
        return re.search(pattern, "\n".join(self.lines()))

    def is_as_it_was(self):
        """It has its modes, its cursor and its main screen."""
        self.lines()
        is_main = self.output.count(b"\x1b[?1049h") == self.output.count(b"\x1b[?1049l")
        has_modes = termios.tcgetattr(self.device) == self._modes
        return is_main and has_modes and not self._screen.cursor.hidden

    def hang_up(self):
        os.close(self._outside)
        self._outside = None

    async def close(self):
        if self._outside is not None:
            self.hang_up()
        os.close(self.device)
