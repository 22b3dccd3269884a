"""dying_driver.py STAGE ARGUMENTS...: dpa scan, killed after a stage's first job in wave two."""

import os
import signal
import sys
from contextlib import nullcontext

from dpa.jobs import summary
from dpa.jobs.cli import main

fatal_stage, *arguments = sys.argv[1:]
heard = []


def on_progress(stage, _):
    # A stage reports as it starts, and then after each job.
    heard.append(stage)
    in_wave_two = "resolve" in heard and "survey" in heard[heard.index("resolve") :]
    if in_wave_two and heard[-2:] == [fatal_stage] * 2:
        os.kill(os.getpid(), signal.SIGKILL)


summary.progress_bar = lambda _: nullcontext(on_progress)
main(["scan", *arguments])
