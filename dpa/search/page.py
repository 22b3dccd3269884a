"""A search's crops as one HTML file, which needs nothing beside it."""

import os
from base64 import b64encode

from dpa.archive.period import Period
from dpa.errors import UsageError
from dpa.results.event_table import moment
from dpa.review.templates import template
from dpa.search.searching import Hits
from dpa.settings import S3Settings
from dpa.storage.store import absolute
from dpa.storage.stores import store_for

_SIGNATURE = b'<meta name="generator" content="dpa search">'


class SearchPage:
    def __init__(self, to: str | os.PathLike[str], s3: S3Settings) -> None:
        self.uri = absolute(to)
        self._store = store_for(self.uri, s3)
        if (entry := self._store.stat(self.uri)) and entry.size:  # noqa: SIM102
            if _SIGNATURE not in self._store.read_range(entry, 0, min(entry.size, 1024)):
                raise UsageError(f"{self.uri} is not a search's page, so it is left alone")

    def write(self, sought: str, hits: Hits, period: Period) -> None:
        events = hits.events.to_pylist()
        for event, picture in zip(events, hits.pictures, strict=True):
            started_s = event["started_at"] and event["started_at"].timestamp()
            event["time"] = moment(started_s, event["uri"], event["start_s"], period.tz)
            event["picture"] = picture and b64encode(picture).decode()
        watched = [] if hits.watched.share is None else [hits.watched.words(period)]
        html = template("search.html").render(
            sought=sought,
            events=events,
            zone=period.tz,
            notes=[hits.coverage, *watched],
            warnings=hits.watched.warnings,
        )
        self._store.write(self.uri, html.encode(errors="backslashreplace"))
