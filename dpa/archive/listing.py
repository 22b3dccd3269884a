"""From the files, folders, globs and prefixes that a user names to the videos in them."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from dpa.errors import UsageError
from dpa.settings import S3Settings
from dpa.storage.store import Entry, Store, absolute, is_s3
from dpa.storage.stores import store_for

FRAGMENT_HEADER = "the header of the fragments beside it"

_VIDEO_EXTENSION = re.compile(
    r"h?26[45]|3g[2p]|asf|av[1ci]|dav|divx|dv|f[4l]v|hevc|ivf|m2ts?|m[24]v|mjpe?g|mkv|mo[dv]|mp4"
    r"|m4s|cmfv|mpe?g|mts|mxf|nut|ogv|ps|qt|tod|ts|vob|webm|wmv|y4m",
    re.IGNORECASE,
)
# Where NAS boxes and operating systems keep previews and deleted files.
_SYSTEM_FOLDERS = ("@eaDir", "#recycle", "@Recycle", "#snapshot", "$RECYCLE.BIN", "__MACOSX")
_HIDDEN = re.compile("/(?:[.]|(?:" + "|".join(map(re.escape, _SYSTEM_FOLDERS)) + ")/)")
_REPORT_MARKER = "/.dpa-report"
_EXPORTED = re.compile(r"_e[0-9a-f]{13}\.mp4|.*/dpa-summary\.mp4")  # in a name's last 19 characters
_INIT = re.compile(r"(?:.*[-_.])?init(?:[-_.].*|\d*)\.(?:mp4|m4s)", re.IGNORECASE)
_LARGEST_INIT = 16 << 10
_WILDCARD = re.compile(r"[*?[]")


def list_videos(
    sources: Sequence[str], out: str | None, s3: S3Settings
) -> tuple[list[Entry], list[tuple[str, str]]]:
    """The videos, each once, and every other file with the reason that it is none."""
    if not sources:
        raise UsageError("name at least one video, folder, glob or s3:// prefix")
    results = f"{absolute(out).rstrip('/')}/" if out else None
    videos: dict[str, Entry] = {}
    skipped: dict[str, str] = {}
    for source in dict.fromkeys(map(absolute, sources)):
        store = store_for(source, s3)
        if named := store.stat(source):
            videos[named.uri] = named
            continue
        found, others = _sift(_candidates(source, store), results)
        if not found:
            raise UsageError(_describe_no_match(source, others))
        videos |= {entry.uri: entry for entry in found}
        skipped |= others
    for duplicate, original in _second_names(videos.values()).items():
        del videos[duplicate]
        skipped[duplicate] = f"a link to {original}"
    return list(videos.values()), sorted(item for item in skipped.items() if item[0] not in videos)


def is_video(uri: str) -> bool:
    return _is_video_extension(uri.rpartition(".")[2])


@lru_cache(maxsize=256)
def _is_video_extension(text: str) -> bool:
    return bool(_VIDEO_EXTENSION.fullmatch(text))


def _candidates(source: str, store: Store) -> Iterator[tuple[Entry, str]]:
    """Each file, with the folder that was asked for. Real names win over globs: Dahua's hold []."""
    is_folder = False
    for entry in store.list(source):
        is_folder = True
        yield entry, source.rstrip("/")
    if is_folder or not _WILDCARD.search(source):
        return
    parts = source.rstrip("/").split("/")
    first_wild = next(index for index, part in enumerate(parts) if _WILDCARD.search(part))
    base = "/".join(parts[:first_wild])
    if is_s3(source):
        walked, roots = first_wild, [base]
    else:
        # The standard glob skips folders that cannot match, but its ** follows link loops.
        walked = parts.index("**") if "**" in parts else len(parts)
        roots = sorted(glob.glob("/".join(parts[:walked]) or "/"))  # noqa: PTH207
    for root in roots:
        named = None if is_s3(root) else store.stat(root)
        for entry in [named] if named else store.list(root):
            # An unreadable folder may hide matches.
            if entry.uri.endswith("/") or _matches(entry.uri.split("/")[walked:], parts[walked:]):
                yield entry, base


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether a glob names this file or a folder above it."""
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _sift(
    candidates: Iterator[tuple[Entry, str]], results: str | None
) -> tuple[list[Entry], dict[str, str]]:
    videos, skipped, reports = [], {}, []
    for entry, root in candidates:
        uri = entry.uri
        # Results kept beside or above the videos must not hide them.
        if results and uri.startswith(results) and not f"{root}/".startswith(results):
            skipped[results] = "the results folder"
        elif uri.endswith(_REPORT_MARKER):
            reports.append(uri.removesuffix(_REPORT_MARKER) + "/clips/")
        elif _HIDDEN.search(uri, len(root)):
            skipped[uri] = "a hidden or system file"
        elif _EXPORTED.fullmatch(uri[-19:]):
            skipped[uri] = "a clip that dpa exported"
        elif entry.size < _LARGEST_INIT and _INIT.fullmatch(uri.rpartition("/")[2]):
            skipped[uri] = FRAGMENT_HEADER
        elif uri.endswith("/") or is_video(uri):
            videos.append(entry)
        else:
            skipped[uri] = "not a video extension"
    clip_folders = tuple(reports)
    skipped |= {e.uri: "a report's clip" for e in videos if e.uri.startswith(clip_folders)}
    return [entry for entry in videos if entry.uri not in skipped], skipped


def _second_names(videos: Iterable[Entry]) -> dict[str, str]:
    """The links, such as latest.mp4, whose target is among the videos too."""
    local = [entry for entry in videos if not (is_s3(entry.uri) or entry.unreadable)]
    copies = Counter(entry.version for entry in local)
    real = {entry.uri: os.path.realpath(entry.uri) for entry in local if copies[entry.version] > 1}
    originals: dict[str, str] = {}
    for uri in sorted(real, key=lambda uri: (uri != real[uri], uri)):
        if not Path(uri).is_symlink():
            originals.setdefault(real[uri], uri)
    return {uri: originals[path] for uri, path in real.items() if originals.get(path, uri) != uri}


def _describe_no_match(source: str, skipped: dict[str, str]) -> str:
    if skipped:
        uri, reason = next(iter(skipped.items()))
        return (
            f"no videos in {source}: skipped {len(skipped)}, such as {uri} ({reason}); "
            "a file that is named directly is always read"
        )
    if _WILDCARD.search(source):
        return f"no videos match {source}"
    hint = "; end a partial name with *" if is_s3(source) else ""
    return f"no videos in {source}: it does not exist or is empty{hint}"
