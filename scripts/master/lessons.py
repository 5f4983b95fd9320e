"""One network learns every teacher's asks, and two others each seat's chance of winning."""

import functools

import numpy as np
import runs
import torch

from gofish_agents import from_function, load
from gofish_agents.action_selection import softmax
from gofish_agents.neural.logit_policy import LogitPolicy
from gofish_agents.neural.policy_file import open_session
from gofish_agents.neural.shared.network import Network
from gofish_agents.values.value_functions import critic_inputs
from gofish_env import Encoding, GameBatch, Rules
from gofish_train import load_config
from gofish_train.league import SELF
from gofish_train.networks.trainer_policy import Inputs
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.trainer import Trainer

#: The run that each lesson starts from, its updates and its first learning rate.
STAGES = {
    "last": ("broad", 18_000, 0.004),
    "sharp": ("last", 3_500, 0.001),
    "final": ("sharp", 6_000, 0.002),
    "values": ("broad", 13_000, 0.004),
    "critic": ("values", 4_000, 0.003),
}
MINIBATCH, LAMBDA = 2048, 0.7
ASKS_A_LESSON, MINIBATCHES_MIXED, MAX_ASKS = 16_000, 300, 250
#: Until this update, a later position is valued by a teacher's critic, and then by the network.
LEANING = 1500
#: How many lessons these tables get for one at any other.
STRESSED = {
    **{Rules(2): 32, Rules(3): 30, Rules(4): 22, Rules.preset("five_card", players=3): 6},
    **{Rules.preset("draw_five", players=players): 9 for players in (2, 3, 4)},
    **{Rules(must_hold=False): 12, Rules(ranks=3, hand_size=3): 2},
}
STRESSED_FINALLY = STRESSED | {Rules(3): 50, Rules(4): 32, Rules(must_hold=False): 80}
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
    trained = {rules: Teacher(run, rules) for rules, run in runs.tables_of("teachers").items()}
    return trained | runs.released_masters()


@functools.cache
def final_teachers():
    """Where no specialist has trained, the learner keeps to what it knew."""
    known = {rules: Teacher("sharp", rules) for rules in runs.all_tables()}
    released = {
        rules: each for rules, each in runs.released_masters().items() if rules.players == 2
    }
    trained = {rules: Teacher(run, rules) for rules, run in runs.tables_of("specialists").items()}
    return known | released | trained


@functools.cache
def released_values(folder, name):
    """Release 0.1's "critics", or its "values", which were fitted to players of every strength."""
    session = open_session(runs.released(folder, name), name)

    def paid(seen, hands):
        seen = np.hstack([seen, hands[:, 1:].reshape(len(seen), -1) / 4])
        parts = np.array_split(seen, len(seen) // 128 + 1)
        return np.vstack([session.run(None, {"observations": part})[0] for part in parts])

    return paid


def play(rules, players, rng):
    """Games whose seats are drawn from `players`. For each step: its games, their seats from the
    mover's on, their observations, hands and masks."""
    count = min(2 * ASKS_A_LESSON // (rules.deck_size * min(rules.players, 4)), 2000)
    batch = GameBatch(rules, count, int(rng.integers(2**63)), observation="belief", autoreset=False)
    lineups, steps = rng.integers(len(players), size=(count, rules.players)), []
    lineups = np.array(list(map(players.index, players)))[lineups]
    while len(games := np.flatnonzero(~batch.over & (batch.asks < MAX_ASKS))):
        seats, seen, hands = (each[games] for each in critic_inputs(batch))
        steps.append((games, seats, seen, hands, batch.views(games).action_mask))
        actions, places = np.empty(len(games), np.int64), lineups[games, seats[:, 0]]
        for place in np.unique(places):
            rows = places == place
            actions[rows] = players[place].act_batch(batch.views(games[rows]), rng)
        batch.step(actions, games)
    return batch, steps


def positions(steps):
    return [np.concatenate([step[column] for step in steps]) for column in (2, 3, 4)]


def asks_lesson(rules, rng, teachers=teachers):
    """Bots fill a quarter of the seats, to show positions that the teacher's play would not."""
    teacher = teachers()[rules]
    _, steps = play(rules, [*BOTS[1:], *[teacher] * 18], rng)
    seen, hands, masks = positions(steps)
    logits = teacher.network(rules).forward(seen)
    return seen, hands[:, :0], masks, softmax(np.where(masks, logits, -np.inf))


final_lesson = functools.partial(asks_lesson, teachers=final_teachers)


def asks_loss(logits, _, masks, wanted):
    return -(wanted * runs.log_odds(logits, masks)).sum(dim=1).mean()


def reverse_loss(logits, _, masks, wanted, power=1.0):
    """The reverse KL divergence. The usual one leaves the learner vaguer than its teachers."""
    teacher = runs.log_odds(power * wanted.clamp(min=1e-5).log(), masks)
    own = runs.log_odds(logits, masks)
    return (own.exp() * (own - teacher) * masks).sum(dim=1).mean()


def sharp_loss(logits, _, masks, wanted):
    """Being vague costs most at tables as large as that of four, so those are sharpened."""
    power = 1.25 if masks.shape[1] >= Rules(4).num_actions else 1.0
    return reverse_loss(logits, _, masks, wanted, power)


def as_chances(paid):
    """From what "win" is to pay each seat."""
    chances = (paid * (paid.shape[1] - 1) + 1).clip(min=0.001)
    return chances / chances.sum(axis=1, keepdims=True)


def values_lesson(rules, rng):
    """TD(lambda) among players of every strength: a teacher's critic misjudges the weaker ones."""
    teacher, saved = teachers()[rules], runs.checkpoint_of("values")
    batch, steps = play(rules, [*BOTS, *[teacher] * 4], rng)
    *seen, _ = positions(steps)
    if rules in runs.released_masters():
        return *seen, as_chances(released_values("values", teacher.name)(*seen))
    if saved.exists() and read_checkpoint(saved)["learner"]["steps"] >= LEANING:
        later = softmax(Network(runs.critic_of("values"), teacher.actor.encoding).forward(*seen))
    else:
        later = as_chances(teacher.critic.forward(*seen))
    ahead, wanted, stop = batch.win_shares(), np.empty_like(later), len(later)
    for games, seats, *_ in reversed(steps):
        places, rows, stop = (
            (games[:, np.newaxis], seats),
            slice(stop - len(games), stop),
            stop - len(games),
        )
        wanted[rows] = ahead[places]
        ahead[places] = LAMBDA * ahead[places] + (1 - LAMBDA) * later[rows]
    return *seen, wanted


def critic_lesson(rules, rng):
    """What the teachers' critics expect, which is strong play from here on."""
    teacher = teachers()[rules]
    *seen, _ = positions(play(rules, [*BOTS[1:], *[teacher] * 8], rng)[1])
    is_released = rules in runs.released_masters()
    valued = released_values("critics", teacher.name) if is_released else teacher.critic.forward
    return *seen, as_chances(valued(*seen))


def values_loss(_, logits, wanted):
    return -(wanted * logits.t().log_softmax(dim=0).t()).sum(dim=1).mean()


def minibatches(lesson, stressed, rng):
    """For ever, each with the rules of its table."""
    tables = [rules for rules in runs.all_tables() for _ in range(stressed.get(rules, 1))]
    waiting = []
    while True:
        for rules in rng.permutation(tables):
            columns = lesson(rules, rng)
            order = rng.permutation(len(columns[0]))
            for rows in np.array_split(order, max(round(len(order) / MINIBATCH), 1)):
                waiting.append((rules, [column[rows] for column in columns]))
            # Mixed, since several steps at one table would undo what the others taught.
            while len(waiting) > MINIBATCHES_MIXED:
                yield waiting.pop(rng.integers(len(waiting)))


def learn(run, lesson, loss_of, critic, stressed=STRESSED):
    """One of the STAGES, with this setting of `critic`."""
    config = load_config(runs.CONFIGS / "teachers/broad.toml", tables=None, critic=critic)
    trainer, checkpoint = Trainer(config, [SELF]), runs.checkpoint_of(run)
    source, updates, rate = STAGES[run]
    policy, start = trainer.model.policy, read_checkpoint(runs.checkpoint_of(source))["learner"]
    kept = {k: v for k, v in start["weights"].items() if critic == "hands" or "value_net" not in k}
    policy.load_state_dict(kept, strict=False)
    if checkpoint.exists():
        trainer.restore(read_checkpoint(checkpoint)["learner"])
    checkpoint.parent.mkdir(exist_ok=True)
    batches = minibatches(lesson, stressed, np.random.default_rng(trainer.steps))
    for done in range(trainer.steps + 1, updates + 1):
        rules, (seen, hands, *columns) = next(batches)
        policy.optimizer.param_groups[0]["lr"] = rate * min(done / 100, 1 - done / updates)
        logits, values, _ = policy.run(Inputs(Encoding(rules, "belief"), seen, hands, None, []))
        runs.descend(policy, loss_of(logits, values, *map(torch.from_numpy, columns)))
        trainer.steps = done
        if done % 250 == 0 or done == updates:
            write_checkpoint(checkpoint, {"learner": trainer.state()})
            print(f"{run}: {done:,} updates", flush=True)
    return trainer
