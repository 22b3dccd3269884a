"""The user's path_pattern, which may take as long as it likes to match."""

import time

from dpa.errors import UsageError

_PATIENCE_S, _EACH_S = 2.0, 0.001  # a sound pattern needs a hundredth of the second for a path


class PathPattern:
    def __init__(self, text: str) -> None:
        import regex  # unlike re, it can be stopped

        self._pattern, self._left_s = regex.compile(text), _PATIENCE_S

    def fields(self, uri: str) -> dict[str, str | None] | None:
        """Its groups, or None if it does not fit."""
        started = time.thread_time()
        try:
            found = self._pattern.search(uri, timeout=max(self._left_s, _EACH_S))
        except TimeoutError:
            raise UsageError(
                f"path_pattern takes too long on {uri}: it backtracks. "
                "Avoid a repeat inside a repeat, as in (.*)+, and prefer [^/]* to .*"
            ) from None
        self._left_s = min(self._left_s + _EACH_S - (time.thread_time() - started), _PATIENCE_S)
        return found and found.groupdict()


def path_pattern(text: str | None) -> PathPattern | None:
    return PathPattern(text) if text else None
