"""The pages' templates, in which every value is escaped."""

from collections.abc import Callable

import jinja2

from dpa.results.text import counted, duration
from dpa.results.watched import percent


def template(name: str, *filters: Callable[..., str]) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("dpa.review", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {own.__name__: own for own in (counted, duration, percent, *filters)}
    return environment.get_template(name)
