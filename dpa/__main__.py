"""python -m dpa"""

from dpa.jobs.cli import main

if __name__ == "__main__":
    main()
