"""Fine-tune a small language model on the games of `master`: python examples/language_model_sft.py

It needs `pip install trl`, and downloads the model from Hugging Face. A small deck keeps the
prompts short enough for a CPU.
"""

import argparse

import torch
from datasets import Dataset
from language_model import LocalModel
from trl import SFTConfig, SFTTrainer

from gofish_agents import evaluate, from_text, read_records, to_chats
from gofish_env import Rules

RULES = Rules(ranks=5, suits=3, hand_size=3)
ON_A_GPU = torch.cuda.is_available()
#: For both of TRL's trainers.
TRAINING = {
    "use_cpu": not ON_A_GPU,
    "bf16": ON_A_GPU,
    "gradient_checkpointing": False,
    "save_strategy": "no",
    "model_init_kwargs": {"use_kernels": False},
}


def score(model, games):
    """With no retries, so that the stand-ins count every bad reply."""
    if games:
        player = from_text(LocalModel(model, opening=""), concurrency=1, retries=0, name=model)
        print(evaluate(player, "hard", RULES, games, seed=2026, adjust=True, progress=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=60, help="updates, each on two asks")
    parser.add_argument("--games", type=int, default=40, help="games that score the result")
    parser.add_argument("--out", default="runs/sft")
    options = parser.parse_args()

    evaluate("master-v1", "hard", RULES, games=2 * options.steps, record="master.jsonl")
    chats = to_chats(read_records("master.jsonl"), player="master-v1")
    # Split like this, only the answers are learned.
    rows = [{"prompt": each["messages"][:1], "completion": each["messages"][1:]} for each in chats]
    config = SFTConfig(
        options.out,
        max_steps=options.steps,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        learning_rate=2e-4,
        max_length=None,
        **TRAINING,
    )
    trainer = SFTTrainer(options.model, config, train_dataset=Dataset.from_list(rows))
    trainer.train()
    trainer.save_model()
    score(options.out, options.games)
