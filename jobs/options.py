"""Arguments and options that several commands share."""

from typing import Annotated, Any

import typer


def text_option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Results = Annotated[str, typer.Argument(metavar="OUT", help="A results folder or s3:// prefix.")]
Config = Annotated[
    str | None, text_option("--config", "FILE", "A TOML settings file; flags override it.")
]
Find = Annotated[
    str | None, text_option("--find", "WHAT", "motion, change, face, or classes such as car,truck.")
]
Detector = Annotated[
    str | None, text_option("--detector", "NAME", "haar, labels:FILE.csv or package.module:Name.")
]
Model = Annotated[
    str | None, text_option("--model", "NAME", "An ONNX file, folder or Hugging Face repository.")
]
Cameras = Annotated[
    list[str] | None, text_option("--camera", "C", "Only this camera; may be repeated.")
]
Since = Annotated[
    str | None, text_option("--since", "T", "From this date or time, or 7d or 12h ago.")
]
Until = Annotated[
    str | None, text_option("--until", "T", "Before this time, or through this date.")
]
Hours = Annotated[
    str | None, text_option("--hours", "RANGE", "Only these hours, like 22:00-06:00.")
]
Tz = Annotated[str | None, text_option("--tz", "ZONE", "The zone of local times (default UTC).")]
MinConfidence = Annotated[
    float, text_option("--min-confidence", "X", "Only those this sure, from 0 to 1.")
]
