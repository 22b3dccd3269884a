"""A nightly scan and compaction, for Airflow 3. See docs/production.md."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

SOURCE, OUT = "s3://my-videos/cameras", "s3://my-results/results"
HOME = "/opt/dpa"
SUBMIT = f"SPARK_HOME=/opt/spark {HOME}/submit.sh --master spark://my-master:7077"

with DAG(
    "dpa_nightly",
    schedule="30 2 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    catchup=False,  # one scan takes up whatever earlier nights missed
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=10)},  # a retry resumes
):
    scan = BashOperator(
        task_id="scan",
        bash_command=f"{SUBMIT} {HOME}/scan.py {SOURCE} --out {OUT}",
        skip_on_exit_code=3,  # done, but some video was unreadable: visible, and not retried
    )
    compact = BashOperator(
        task_id="compact",
        bash_command=f"{HOME}/environment/bin/python -m dpa compact {OUT}",
        trigger_rule="none_failed",
    )
    scan >> compact
