"""Trains every master, and puts it in the package: python scripts/ship_masters.py [TABLE...]

Each run goes to runs/master, and goes on from where it stopped. Its policy is shipped as `master`,
and its critic beside it, to judge asks. fit_values.py then makes the networks that measure luck.
"""

import sys
from pathlib import Path

from gofish_env.utils.files import write_together
from gofish_train import load_config, train
from gofish_train.export.actor import trace_critic
from gofish_train.opponents import load_opponents
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.trainer import Trainer

ROOT = Path(__file__).resolve().parents[1]
NETWORKS = ROOT / "agents/gofish_agents/neural"
TABLES = [path.stem for path in sorted(NETWORKS.glob("experts/*.onnx"))]


def finish_run(name):
    """Trains the run, after those that it starts from."""
    config = load_config(ROOT / f"train/configs/master/{name}.toml")
    folder = Path("runs/master", name)
    if not (folder / "report.json").exists():
        for earlier in config.start_folders:
            finish_run(Path(earlier).name)
        train(config, folder, resume=True)
    return config, folder


def trainer_of(config, folder):
    trainer = Trainer(config, load_opponents(config, trust=False)[0])
    trainer.take_weights(read_checkpoint(folder / "checkpoint.pt")["learner"], str(folder))
    return trainer


if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        config, folder = finish_run(table)
        write_together(
            {
                NETWORKS / f"masters/{table}.onnx": (folder / "policy.onnx").read_bytes(),
                NETWORKS / f"critics/{table}.onnx": trace_critic(
                    trainer_of(config, folder).model.policy
                ),
            }
        )
