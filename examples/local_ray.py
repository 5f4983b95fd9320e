"""A Ray cluster that listens on loopback and talks to no other host."""

import os
import secrets
import site
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

# Ray reads these on import, so import this module first.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Despite its name this holds on Linux too. Without it Ray binds to the address that would
# reach 8.8.8.8.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray


@contextmanager
def local_ray(cpus):
    """Start Ray, connect to it and give its address. It is shut down after the block."""
    with tempfile.TemporaryDirectory() as home:
        # Even with reporting off, Ray asks three cloud metadata services where it is running,
        # unless it finds this file. So its processes get a home folder that has one.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        moved = {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase()}
        # In the environment, so that a command started in the block can join too.
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())
        try:
            with mock.patch.dict(os.environ, moved):
                context = ray.init(
                    "local",
                    num_cpus=cpus,
                    num_gpus=0,
                    resources={"TPU": 0},  # finding one would ask a metadata service too
                    include_dashboard=False,
                    object_store_memory=256 * 2**20,
                )
            yield context.address_info["gcs_address"]
        finally:
            ray.shutdown()
