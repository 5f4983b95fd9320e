"""A small language model plays against `hard`: python examples/language_model.py

It needs `pip install transformers torch`, and downloads the model from Hugging Face. Stop it when
you like: run again, it goes on from the games in `--record`.
"""

import argparse
import os

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from gofish_agents import evaluate, from_text

# So small a model rambles unless its answer is begun for it.
OPENING = "I ask seat"
LONGEST_ANSWER = 7
GAMES_CACHED = 32


class LocalModel:
    """A `reply` function. One for a hosted model would only call its client."""

    def __init__(self, name, opening=OPENING, longest=LONGEST_ANSWER):
        self.opening, self.longest = opening, longest
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        # Left to itself, transformers would fetch code from the hub too, for faster layers.
        self.model = AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, use_kernels=False
        )
        self.caches = {}

    def __call__(self, prompt):
        chat = [{"role": "user", "content": prompt}]
        text = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        tokens = self.tokenizer(text + self.opening, add_special_tokens=False, return_tensors="pt")
        read = tokens.input_ids[0].tolist()
        # A game's history only grows, so most of this prompt was read for its last ask.
        game = prompt.partition("\n1. ")[0].partition("\n\nThe table")[0]
        before, cache = self.caches.pop(game, ([], DynamicCache()))
        if before:
            shared = len(os.path.commonprefix([before, read[:-1]]))  # noqa: RUF071
            cache.crop(shared - cache.get_seq_length())
        written = self.model.generate(
            **tokens, cache=cache, max_new_tokens=self.longest, do_sample=False
        )
        self.caches = dict([*self.caches.items(), (game, (read, cache))][-GAMES_CACHED:])
        answer = self.tokenizer.decode(written[0, len(read) :], skip_special_tokens=True)
        return self.opening + answer.partition("\n")[0].partition(".")[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--games", type=int, default=10)
    parser.add_argument("--record", default="language_model.jsonl")
    options = parser.parse_args()
    # One call at a time, since torch already uses every core.
    player = from_text(LocalModel(options.model), concurrency=1, retries=1, name=options.model)
    match = {"record": options.record, "resume": True, "adjust": True, "progress": True}
    print(evaluate(player, "hard", games=options.games, seed=2026, **match))
