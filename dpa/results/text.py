"""Values as text, for SQL and for messages."""

from collections.abc import Sequence

from dpa.storage.store import valid_text


def literal(text: str) -> str:
    """A SQL string for DuckDB and Trino, for where a statement can take no parameters."""
    return "'" + valid_text(text).replace("'", "''") + "'"


def one_of(column: str, names: Sequence[str]) -> str:
    """A SQL condition, which no names at all let anything pass."""
    return f"{column} IN ({', '.join(map(literal, names))})" if names else "true"


def some(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{seconds:.1f}".removesuffix(".0") + " s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """One line that cannot steer a terminal, whatever a file's name holds."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)
