#!/usr/bin/env bash
# spark-submit, with the spark.properties beside this file on top of the cluster's own defaults.
# Spark's option for a file of properties would discard those defaults.
set -euo pipefail

settings=()
while read -r name value || [[ $name ]]; do
    [[ -z ${name%$'\r'} || $name == \#* ]] || settings+=(--conf "$name=${value%$'\r'}")
done <"$(dirname "$0")/spark.properties"
exec "${SPARK_HOME:+$SPARK_HOME/bin/}spark-submit" "${settings[@]}" "$@"
