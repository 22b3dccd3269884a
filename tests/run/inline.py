"""A wave's rows from this process, with errors raised rather than recorded."""

from dpa.api import scan_inline
from dpa.settings import load_settings


def scan_rows(path, **settings):
    return scan_inline(str(path), load_settings(**settings))[0]
