"""One network learns every teacher's asks, and another each seat's chance of winning."""

import functools
import os

import numpy as np
import runs
import torch

from gofish_agents import from_function, load
from gofish_agents.action_selection import softmax
from gofish_agents.neural.logit_policy import LogitPolicy
from gofish_agents.neural.shared.network import Network
from gofish_agents.values.value_functions import critic_inputs
from gofish_env import Encoding, GameBatch, Rules
from gofish_train.league import SELF
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.trainer import Trainer

UPDATES, MINIBATCH, LEARNING_RATE = 20_000, 4096, 0.003
ASKS_A_LESSON, MINIBATCHES_MIXED, MAX_ASKS = 16_000, 40, 250
WORKERS = max(os.cpu_count() // 2 - 1, 1)
LAMBDA = 0.7
#: Until this update, a later position is valued by a teacher's critic, and then by the network.
LEANING = 0.4 * UPDATES
#: How many more lessons than the others these tables get.
STRESSED = {
    **{Rules(2): 14, Rules(3): 10, Rules(4): 8, Rules.preset("five_card", players=3): 1},
    **{Rules.preset("draw_five", players=players): 2 for players in (2, 3, 4)},
    **{Rules(must_hold=False): 8, Rules(ranks=3, hand_size=3): 1},
}
# A small language model plays so: it copies the first ask that it is offered.
STUBBORN = from_function(lambda observations, masks: masks.argmax(axis=1), "hand")
BOTS = [STUBBORN, *map(load, ("random", "easy", "medium", "tips", "hard", "hard"))]


class Teacher(LogitPolicy):
    play = "sample"

    def __init__(self, run, rules):
        encoding = Encoding(rules, "belief")
        self.actor = Network(runs.actor_of(run), encoding)
        self.critic = Network(runs.critic_of(run), encoding)

    def network(self, rules):
        return self.actor


@functools.cache
def teachers():
    tables = ((run, runs.teacher_config(run).table_rules) for run in runs.TEACHERS)
    return {rules: Teacher(run, rules) for run, some in tables for rules in some}


def play(rules, players, rng):
    """Games whose seats are drawn from `players`. For each step: its games, their seats from the
    mover's on, what a critic sees of them, and their masks."""
    count = min(2 * ASKS_A_LESSON // (rules.deck_size * min(rules.players, 4)), 2000)
    batch = GameBatch(rules, count, int(rng.integers(2**63)), observation="belief", autoreset=False)
    lineups, steps = rng.integers(len(players), size=(count, rules.players)), []
    lineups = np.array(list(map(players.index, players)))[lineups]
    while len(games := np.flatnonzero(~batch.over & (batch.asks < MAX_ASKS))):
        seats, seen = (each[games] for each in critic_inputs(batch))
        steps.append((games, seats, seen, batch.views(games).action_mask))
        actions, places = np.empty(len(games), np.int64), lineups[games, seats[:, 0]]
        for place in np.unique(places):
            rows = places == place
            actions[rows] = players[place].act_batch(batch.views(games[rows]), rng)
        batch.step(actions, games)
    return batch, steps


def asks_lesson(rules, rng):
    """Bots fill a quarter of the seats, to show positions that the teacher's play would not."""
    teacher = teachers()[rules]
    _, steps = play(rules, [*BOTS[1:], *[teacher] * 18], rng)
    seen, masks = (np.concatenate([step[column] for step in steps]) for column in (2, 3))
    seen = seen[:, : teacher.actor.encoding.size].copy()
    networks = [teacher.actor]
    if rules in runs.released_masters():
        networks += [runs.released_masters()[rules].network(rules)]
    chances = [softmax(np.where(masks, each.forward(seen), -np.inf)) for each in networks]
    return seen, masks, np.mean(chances, axis=0)


def asks_loss(policy, seen, masks, wanted):
    logits = policy.mlp_extractor.forward_actor(seen)
    return -(wanted * runs.log_odds(logits, masks)).sum(dim=1).mean()


def values_lesson(rules, rng):
    """TD(lambda) among players of every strength: a teacher's critic misjudges the weaker ones."""
    teacher, saved = teachers()[rules], runs.checkpoint_of("values")
    batch, steps = play(rules, [*BOTS, *[teacher] * 4], rng)
    seen = np.concatenate([step[2] for step in steps])
    if saved.exists() and read_checkpoint(saved)["learner"]["steps"] >= LEANING:
        later = softmax(Network(runs.critic_of("values"), teacher.actor.encoding).forward(seen))
    else:
        later = (teacher.critic.forward(seen) * (rules.players - 1) + 1).clip(min=0.001)
        later /= later.sum(axis=1, keepdims=True)
    ahead, wanted, stop = batch.win_shares(), np.empty_like(later), len(later)
    for games, seats, *_ in reversed(steps):
        places, rows, stop = (
            (games[:, np.newaxis], seats),
            slice(stop - len(games), stop),
            stop - len(games),
        )
        wanted[rows] = ahead[places]
        ahead[places] = LAMBDA * ahead[places] + (1 - LAMBDA) * later[rows]
    return seen, wanted


def values_loss(policy, seen, wanted):
    logits = policy.value_net(policy.mlp_extractor.forward_critic(seen))
    return -(wanted * logits.log_softmax(dim=1)).sum(dim=1).mean()


class Lessons(torch.utils.data.IterableDataset):
    """Minibatches for ever, each with the rules of its table."""

    def __init__(self, lesson):
        self.lesson = lesson
        self.tables = [rules for rules in teachers() for _ in range(1 + STRESSED.get(rules, 0))]

    def __iter__(self):
        rng, waiting = np.random.default_rng(torch.initial_seed()), []
        while True:
            for rules in rng.permutation(self.tables):
                columns = self.lesson(rules, rng)
                order = rng.permutation(len(columns[0]))
                for rows in np.array_split(order, max(round(len(order) / MINIBATCH), 1)):
                    waiting.append((rules, [column[rows] for column in columns]))
                # Mixed, since several steps at one table would undo what the others taught.
                while len(waiting) > MINIBATCHES_MIXED:
                    yield waiting.pop(rng.integers(len(waiting)))


def learn(run, lesson, loss_of, start="presets_3p"):
    """Train on from the network of the teacher `start`, on a GPU if there is one."""
    trainer, checkpoint = Trainer(runs.teacher_config(start), [SELF]), runs.checkpoint_of(run)
    trainer.take_weights(read_checkpoint(runs.checkpoint_of(start))["learner"], start)
    if checkpoint.exists():
        trainer.restore(read_checkpoint(checkpoint)["learner"])
    checkpoint.parent.mkdir(exist_ok=True)
    torch.manual_seed(trainer.steps)
    policy, losses = trainer.model.policy, []
    loader = torch.utils.data.DataLoader(Lessons(lesson), batch_size=None, num_workers=WORKERS)
    for done, (rules, columns) in zip(range(trainer.steps + 1, UPDATES + 1), loader, strict=False):
        policy.optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(done / 100, 1 - done / UPDATES)
        policy.sit_at(Encoding(rules, "belief"))
        runs.descend(policy, loss := loss_of(policy, *(each.to(policy.device) for each in columns)))
        trainer.model.num_timesteps = done
        losses.append(loss.detach())
        if done % 250 == 0 or done == UPDATES:
            write_checkpoint(checkpoint, {"learner": trainer.state()})
            print(f"{run}: {done:,} updates, loss {torch.stack(losses).mean():.4f}", flush=True)
            losses.clear()
