"""What is particular to a maker's paths. Every other rule of naming is general."""

from typing import NamedTuple


class Maker(NamedTuple):
    """Regular expressions, in any case. The first eight match a whole folder or piece of a name."""

    filing: str = ""  # a folder that says how a video was stored, and not where it was filmed
    shared: str = ""  # a folder for all cameras
    filler: str = ""  # text before the time that is the same for every camera
    channel: str = ""  # text before the time that is a camera, whatever its numbers do
    series: str = ""  # likewise, if every number in the folder fits
    event: str = ""  # a name whose `number` is an event's, and perhaps its folder's
    kind: str = ""  # a word after the time that says why or how it was recorded
    last_kind: str = ""  # likewise, but it may also begin a camera's name
    # These are searched for in the path, without its extension.
    tail: str = ""  # the end of the text before the time, which is no part of the camera
    lens: str = ""  # folders whose `lens` group is one of a device's cameras
    utc: str = ""  # the time is UTC, wherever the recorder runs
    ending: str = ""  # the time may be the recording's end
    copy: str = ""  # a small second copy, which counts only if the first is missing
    preview: str = ""  # a jerky one, which never counts


MAKERS = {
    "many": Maker(
        filing=r"record(?:\d{3})?|(?:main|sub)[-_]?stream|thumb(?:nail)?s|previews|proxies"
        r"|event[-_ ]?\d+",
        shared=r"(?:saved[-_ ]?)?(?:clips|videos?|footage|recordings|exports?|downloads?)|saved"
        r"|cameras|cams|cctv|nvr|dvr|archive|backups?|media|events",
        filler=r"(?:rec(?:ord(?:ing)?)?|vid(?:eo)?|clip|out(?:put)?|seg(?:ment)?|cap(?:ture)?|event"
        r"|motion|(?:[ms]d)?alarm|alert|schedule|manual|continuous|export|mov|img|pxl|file|part"
        r"|chunk|stream)(?:[-_]?\d{3,})?",
        channel=r"(?:.*[^a-z])?(?:ch|channel|cam|camera)[-_ ]?\d{1,3}",
        kind=r"motion|alarm|alert|event|trigger(?:ed)?|detect(?:ed|ion)?|sound|audio|pir|md|ivs"
        r"|person|people|human|face|vehicle|package|manual|scheduled?|continuous|regular|normal"
        r"|time[dr]?|timing|timelapse|rec(?:ord(?:ing)?)?|video|clip|part\d*|seg(?:ment)?\d*|stream"
        r"|[lh]q|[sh]d|hevc|preview|proxy|thumb|copy|export(?:ed)?|converted|fixed|trim(?:med)?"
        r"|edit(?:ed)?|utc|gmt|dst|[cbi]st|[ap]m",
        last_kind=r"main|sub|high|low|small|car|animal|pet|to|h",
        copy=r"/(?:sub[-_]?stream|thumb(?:nail)?s|previews|proxies)/"
        r"|[-_ .](?:sub|low|lq|small|preview|proxy|thumb)$",
    ),
    "Blink": Maker(
        shared=r"blink(?:_backup)?", utc=r"/\d\d-\d\d/\d\d-\d\d-\d\d/\d\d-\d\d-\d\d_[^/]*$"
    ),
    "Dahua": Maker(
        filing="dav",
        tail=r"(?<=\d)_(?:main|sub|extra\d?)_$",
        lens=r"/\d{4}-?\d\d-?\d\d/(?:001|(?P<lens>\d{3}))/dav(?:/\d\d)?$",
        copy=r"\d_(?:sub|extra\d?)_[^/]*$",
    ),
    "HiSilicon and 70mai": Maker(tail=r"^(?-i:[AP]|NO|EV|PA|LA)$"),
    "memory cards": Maker(
        filing=r"dcim(?:/(?:movie|video|camera)(?:/ro)?)?|(?<=dcim/)[1-9]\d\d\w{5}"
        r"|[1-9]\d\d(?:media|video|gopro|canon|recnx|ek113|stlth|_btcf)|(?:private/)?avchd/bdmv/stream"
    ),
    "Frigate": Maker(utc=r"/\d{4}-\d\d-\d\d/\d\d/[^/]+/\d\d\.\d\d$", preview="/clips/previews/"),
    "Motion": Maker(tail=r"^\d+-$|(?<=^\d)-\d+-$|(?<=^\d\d)-\d+-$"),
    "Reolink": Maker(
        filing="mp4record",
        filler=r"rec[ms]\w\w(?:_dst)?",
        series=r".*_[0-3]\d",
        copy=r"/recs\w\w_(?:dst)?\d{8}_[^/]*$",
    ),
    "Tesla": Maker(filing=r"(?:sentry|saved|recent)clips", shared="teslacam"),
    "UniFi Protect": Maker(
        kind=r"fingerprint|nfc|smartdetect\w*",
        last_kind="ring|line",
        ending=r"/\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d [^/]+$",
    ),
    "Xiaomi": Maker(filler=r"\d\dm\d\ds"),
    "ZoneMinder": Maker(event=r"(?P<number>\d+)-video(?:\.\w+)?"),
}


def any_of(field: str) -> str:
    """One expression for all makers."""
    return "|".join(filter(None, (getattr(maker, field) for maker in MAKERS.values())))
