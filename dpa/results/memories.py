"""The files that hold each camera's memory. Every wave that learns writes a new pair."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from dpa.identity import digest
from dpa.results.layout import MEMORY_FOLDER
from dpa.storage.store import Store


class Record(BaseModel):
    """The part that needs no pictures. Times are since 1970, or None where they are unknown."""

    camera: str
    until_s: list[float | None] = []  # this and the next have an entry for each view
    held_s: list[float] = []
    # Clips that may have taken a visitor for background, until a later one tells.
    doubted: dict[str, float | None] = {}


class Memories:
    def __init__(self, store: Store, out: str) -> None:
        self._store, self._folder = store, f"{out.rstrip('/')}/{MEMORY_FOLDER}/"

    def latest(self, first_wave: str, before_wave: str) -> Callable[[str], str | None]:
        """Gives the name of a camera's last memory from these waves, so a retry starts alike."""
        names = (name.partition("/") for name in self._names(""))
        found = {key: wave for key, _, wave in names if first_wave <= wave < before_wave}
        return lambda camera: found.get(digest(camera))

    def record(self, camera: str, wave: str | None) -> Record | None:
        """One that is damaged, or that a scan beside this one has replaced, counts as missing."""
        return self._record(f"{digest(camera)}/{wave}") if wave else None

    def views(self, camera: str, wave: str) -> bytes | None:
        return self._store.read(f"{self._folder}{digest(camera)}/{wave}.npz")

    def write(self, record: Record, views: bytes, wave: str, source: str | None) -> None:
        """The memory that this one grew from stays, in case the wave runs again."""
        key = digest(record.camera)
        self._store.write(f"{self._folder}{key}/{wave}.npz", views)
        self._store.write(f"{self._folder}{key}/{wave}.json", record.model_dump_json().encode())
        kept = {f"{key}/{wave}", f"{key}/{source}"}
        self._delete([name for name in self._names(f"{key}/") if name not in kept])

    def forget(self, is_doomed: Callable[[str, float | None], bool]) -> None:
        """Remove those that hold anything of a camera and time."""
        records = ((name, self._record(name)) for name in self._names(""))
        self._delete(
            [
                name
                for name, own in records
                if own is None
                or any(is_doomed(own.camera, s) for s in (*own.until_s, *own.doubted.values()))
            ]
        )

    def _names(self, prefix: str) -> list[str]:
        uris = (entry.uri for entry in self._store.list(self._folder + prefix))
        return sorted(uri[len(self._folder) : -4] for uri in uris if uri.endswith(".npz"))

    def _record(self, name: str) -> Record | None:
        with suppress(ValidationError):
            return Record.model_validate_json(self._store.read(f"{self._folder}{name}.json") or b"")
        return None

    def _delete(self, names: list[str]) -> None:
        self._store.delete([f"{self._folder}{n}.{end}" for n in names for end in ("json", "npz")])
