"""One network plays at the seven tables of release 0.1, and learns to ask as their masters do."""

import functools

import torch
from runs import CONFIGS, checkpoint_of, descend, log_odds, released_masters

from gofish_train import load_config
from gofish_train.opponents import load_opponents
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.trainer import Trainer


def imitate(trainer):
    """In place of PPO's update. The critic learns as usual, so that self-play can follow."""
    model, policy = trainer.model, trainer.model.policy
    model._update_learning_rate(policy.optimizer)
    for batch in model.rollout_buffer.get(model.batch_size):
        inputs, masks = batch.observations, batch.action_masks
        teacher = released_masters()[inputs.encoding.rules].network(inputs.encoding.rules)
        wanted = log_odds(torch.from_numpy(teacher.forward(inputs.observations)), masks).exp()
        logits, values, _ = policy.run(inputs)
        loss = -(wanted * log_odds(logits, masks)).sum(dim=1).mean()
        errors = (values.flatten() - batch.returns).square()
        descend(policy, loss + trainer.config.value_weight * errors.mean())


def first_stage():
    config = load_config(CONFIGS / "first.toml", tables=list(released_masters()))
    trainer, checkpoint = Trainer(config, load_opponents(config, False)[0]), checkpoint_of("first")
    trainer.model.train = functools.partial(imitate, trainer)
    if checkpoint.exists():
        trainer.restore(read_checkpoint(checkpoint)["learner"])
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    while not trainer.finished:
        trainer.train_iteration(lambda _: None)
        write_checkpoint(checkpoint, {"learner": trainer.state()})
        print(f"first: {trainer.steps:,} steps", flush=True)
