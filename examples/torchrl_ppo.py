"""TorchRL's PPO in self-play, through its PettingZoo wrapper. One network plays every seat."""

import torch
from ask_scorer import SETTINGS, AskScorer, make_critic, parse_arguments, save_and_score
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from gofish_env import gofish_v0

STEPS_PER_BATCH = 512
EPOCHS = 8
OBSERVATION = ("observation", "observation")


def make_env(seed):
    env = gofish_v0.env(**SETTINGS)
    seats = {"seats": env.possible_agents}
    return PettingZooWrapper(env, group_map=seats, use_mask=True, seed=seed)


def make_actor(network):
    """Plays on the batch of seats; a waiting seat's action is drawn too, and ignored."""
    return ProbabilisticActor(
        TensorDictModule(network, [OBSERVATION], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )


def by_seat(batch):
    """[seat, step]: each seat's own trajectory, with the steps that it sat out."""
    seats = batch["seats"].clone(recurse=False)
    seats["next"] = batch["next", "seats"]
    return seats.permute(1, 0).contiguous()


def main():
    arguments = parse_arguments(__doc__, steps=8_192, out="runs/torchrl.onnx")
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)

    network = AskScorer()
    actor = make_actor(network)
    critic = TensorDictModule(make_critic(), [OBSERVATION], ["state_value"])
    advantage = GAE(gamma=0.9, lmbda=0.6, value_network=critic)
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.0, normalize_advantage=True)
    optimizer = torch.optim.Adam(loss.parameters(), lr=3e-3)
    collector = Collector(
        make_env(arguments.seed),
        TensorDictModule(actor, ["seats"], ["seats"]),
        frames_per_batch=STEPS_PER_BATCH,
        total_frames=arguments.steps,
        auto_register_policy_transforms=False,
    )
    for batch in collector:
        # Rewards arrive on other seats' moves, so advantages run over every row ...
        with torch.no_grad():
            rows = advantage(by_seat(batch))
        # ... but only the mover chose anything. A waiting seat's mask is all true here.
        moves, waits = rows[rows["mask"]], rows[~rows["mask"]]
        for _ in range(EPOCHS):
            losses = loss(moves)
            waiting_error = critic(waits)["state_value"] - waits["value_target"]
            total = losses["loss_objective"] + losses["loss_critic"] + waiting_error.pow(2).mean()
            optimizer.zero_grad()
            total.backward()
            optimizer.step()
    collector.shutdown()
    save_and_score(network, arguments)


if __name__ == "__main__":
    main()
