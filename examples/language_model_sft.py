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
LAYERS_TRAINED = 6


def parser_with(about, model, steps, out):
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("--model", default=model)
    parser.add_argument("--steps", type=int, default=steps, help="updates")
    parser.add_argument("--games", type=int, default=24, help="games that score the result")
    parser.add_argument("--bf16", action="store_true", help="faster, if the hardware has it")
    parser.add_argument("--out", default=out)
    return parser


def settings_from(options):
    """For either of TRL's trainers."""
    return {
        "output_dir": options.out,
        "max_steps": options.steps,
        "use_cpu": not torch.cuda.is_available(),
        "bf16": options.bf16,
        "activation_checkpointing": False,
        "save_strategy": "no",
    }


def top_layers_of(name):
    """The model, in which only the last layers learn. That halves the work."""
    model = LocalModel(name).model.requires_grad_(False)
    model.model.layers[-LAYERS_TRAINED:].requires_grad_(True)
    return model


def score(model, games):
    """With no retries, so that the stand-ins count every bad reply."""
    if games:
        reply = LocalModel(model, opening="", longest=9)
        player = from_text(reply, concurrency=1, retries=0, name=model)
        print(evaluate(player, "hard", RULES, games, seed=2026, adjust=True, progress=True))


if __name__ == "__main__":
    options = parser_with(
        __doc__, "HuggingFaceTB/SmolLM2-135M-Instruct", 100, "runs/sft"
    ).parse_args()
    evaluate("master-v1", "hard", RULES, games=2 * options.steps, record="master.jsonl")
    chats = to_chats(read_records("master.jsonl"), player="master-v1")
    # Split like this, only the answers are learned.
    rows = [{"prompt": each["messages"][:1], "completion": each["messages"][1:]} for each in chats]
    config = SFTConfig(
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        learning_rate=5e-4,
        max_length=None,
        **settings_from(options),
    )
    trainer = SFTTrainer(
        top_layers_of(options.model), config, train_dataset=Dataset.from_list(rows)
    )
    trainer.train()
    trainer.save_model()
    score(options.out, options.games)
