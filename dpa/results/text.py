"""Values as text, for SQL and for messages."""

from dpa.storage.store import valid_text


def literal(text: str) -> str:
    """A SQL string for DuckDB and Trino, for where a statement can take no parameters."""
    return "'" + valid_text(text).replace("'", "''") + "'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """One line that cannot steer a terminal, whatever a file's name holds."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)
