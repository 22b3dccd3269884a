"""spark-submit jobs/scan.py, followed by the arguments of dpa scan."""

import sys

from dpa.jobs.cli import main

if __name__ == "__main__":
    main(["scan", *sys.argv[1:]])
