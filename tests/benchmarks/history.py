"""Whether a command's time and memory follow its question or the stored history."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import inputs
from tests.benchmarks.runners import DPA

SIZES = (2880, 1_000_000)
REPEATS = 5
# A child's peak memory starts from its parent's, so a small process launches the command. The
# scan's workers are left out: they would hide the driver, which is what the history could grow.
_LAUNCHER = """
import subprocess, sys, time
start, peak_kb = time.perf_counter(), 0
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
while process.poll() is None:
    for line in open(f"/proc/{process.pid}/status"):
        peak_kb = int(line.split()[1]) if line.startswith("VmHWM") else peak_kb
    time.sleep(0.005)
print(time.perf_counter() - start, peak_kb / 1024)
sys.exit(process.returncode)
"""


def measure(*arguments, program=(DPA,)):
    """Seconds, and the peak resident megabytes of the command's own process."""
    command = [sys.executable, "-c", _LAUNCHER, *program, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command).split()))


def show(title, *figures):
    cells = "".join(f"{seconds:7.2f} s {megabytes:5.0f} MB" for seconds, megabytes in figures)
    ratios = (
        [f"{large / small:.2f}×" for small, large in zip(*figures, strict=True)]
        if figures[1:]
        else []
    )
    print(f"  {title:28}{cells}  {' '.join(ratios)}", flush=True)


def compare(work):
    with tempfile.TemporaryDirectory(dir=work) as name:
        folder = Path(name)
        outs = [shutil.copytree(inputs.history(work, size), folder / str(size)) for size in SIZES]
        day = "--since", "2026-11-30", "--until", "2026-11-30", "--format", "csv"
        show("events, before the upgrade", measure("events", outs[-1], *day))
        show("upgrade and compact", *(measure("compact", out) for out in outs))

        def new_file(number):
            path = folder / f"archive/cam00/20261201T0{number}0000Z.mp4"
            path.parent.mkdir(parents=True, exist_ok=True)
            return shutil.copy(inputs.DATA / "clips/road.mp4", path)

        for title, command in {
            "compact, nothing to do": lambda out, _: ("compact", out),
            "events of one day": lambda out, _: ("events", out, *day),
            "scan of one new file": lambda out, n: ("scan", new_file(n), "--out", out),
        }.items():
            runs = [[measure(*command(out, n)) for out in outs] for n in range(REPEATS)]
            show(title, *(sorted(own)[REPEATS // 2] for own in zip(*runs, strict=True)))
        show("forget a month", measure("forget", outs[-1], "--before", "2026-01-18"))
        shutil.copytree(inputs.history(work, SIZES[-1]), folder / "old")
        show(
            "upgrade and forget a month",
            measure("forget", folder / "old", "--before", "2026-01-18"),
        )
