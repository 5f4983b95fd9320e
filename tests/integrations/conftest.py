import importlib
import os
import sys
from pathlib import Path

# The examples import each other, as scripts in one folder do.
sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# Before any test module imports Ray: it holds the settings that keep Ray on loopback.
importlib.import_module("local_ray")
