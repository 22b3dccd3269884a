import json
import pickle
import subprocess
import sys

import pytest

from dpa.chain.model import ChainModel
from dpa.chain.priors import default_model
from dpa.errors import UsageError
from dpa.planners.fitted import Fitted, FittedFile, load_fitted
from dpa.settings import Settings

MODEL = default_model("autoregressive", 3, (0.1, 0.2))


def test_a_model_survives_json_and_pickling():
    assert ChainModel.from_json(MODEL.to_json()) == MODEL == pickle.loads(pickle.dumps(MODEL))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"switch": [[0.1, 0.2]]}, "switch has 1 rows"),
        ({"detector": [[0.1, 1.5]] * 3}, "detector.0.1"),
        ({"edges": [0.2, 0.1]}, "ascending"),
        ({"edges": [0.2]}, "emission must have the shape"),
        ({"structure": "tree"}, "structure"),
    ],
)
def test_a_damaged_model_is_a_usage_error(change, message):
    with pytest.raises(UsageError, match=message):
        ChainModel.from_json(json.dumps(MODEL.model_dump() | change))


def test_a_fitted_file_must_suit_the_scan(tmp_path):
    path = tmp_path / "chain.json"
    with pytest.raises(UsageError, match="cannot read"):
        load_fitted(path, Settings())
    path.write_bytes(b"\xff{")
    with pytest.raises(UsageError, match="not from dpa fit"):
        load_fitted(path, Settings())

    chains = {"autoregressive": Fitted(cheap_feature="difference", models={"motion": MODEL})}
    path.write_text(FittedFile(format=1, sample_rate=3, chains=chains).model_dump_json())
    assert load_fitted(path, Settings(planner="uniform")) == {"motion": MODEL}
    for settings, message in (
        ({"planner": "priced"}, "no model for the planner priced"),
        ({"sample_rate": 6.0}, "sample_rate = 3.0"),
        ({"cheap_feature": "mixture"}, "cheap_feature = 'difference'"),
        ({"find": "face", "cheap_feature": "difference"}, "no model for face"),
    ):
        with pytest.raises(UsageError, match=message):
            load_fitted(path, Settings(**{"planner": "dpa"} | settings))


def test_the_driver_can_read_models_without_numba():
    code = "import sys, dpa.planners, dpa.chain.model; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
