import os
from pathlib import Path

import pytest

pytest_plugins = ["tests.rig.fixtures", "tests.rig.browser"]

# No client may reach for a real address, whatever the developer's shell holds.
for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
    os.environ.pop(name, None)
os.environ.update(
    AWS_ACCESS_KEY_ID="testkey",
    AWS_SECRET_ACCESS_KEY="testsecret123",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    SPARK_LOCAL_IP="127.0.0.1",
    HF_HUB_DISABLE_TELEMETRY="1",
    SE_AVOID_STATS="true",
    ORT_DISABLE_TELEMETRY="1",
)

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With the real footage at hand, CI has all that any test needs."""
    report = yield
    if report.skipped and os.environ.get("DPA_REQUIRE_SERVERS") and SHARED.is_dir():
        report.outcome, report.longrepr = "failed", f"it may not be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def footage():
    """Real footage, which is not part of the project."""
    folder = SHARED / "data"
    if not folder.is_dir():
        pytest.skip("the real footage in ../shared/data is not here")
    return folder
