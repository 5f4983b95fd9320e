"""Stock MaskablePPO and its flat network learn Go Fish: python examples/stock_sb3.py [STEPS]"""

import sys

from sb3_contrib import MaskablePPO

from gofish_agents import evaluate
from gofish_train import GoFishVecEnv, save_policy

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
env = GoFishVecEnv(
    512, "medium", players=3, observation="belief", reward="books", on_illegal="raise"
)
model = MaskablePPO(
    "MlpPolicy",  # gofish_train.SharedPolicy fits here too, and learns far faster
    env,
    # A game is mostly luck and steps are cheap: use many, each once, and trust the critic.
    n_steps=32,
    batch_size=1024,
    n_epochs=1,
    gamma=1.0,
    gae_lambda=0.7,
    learning_rate=lambda remaining: 5e-3 * remaining,
    seed=0,
    device="cpu",
)
model.learn(steps)
save_policy(model, env.encoding, "stock_sb3.onnx")
print(evaluate("stock_sb3.onnx", "random", games=10_000))
