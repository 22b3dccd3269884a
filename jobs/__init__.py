"""Entry points: the command line and the spark-submit script."""
