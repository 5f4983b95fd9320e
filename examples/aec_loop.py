"""One game in a plain PettingZoo loop, with random legal asks."""

from gofish_env import gofish_v0

env = gofish_v0.env(players=3, render_mode="human")
env.reset(seed=0)
for seat, agent in enumerate(env.possible_agents):
    env.action_space(agent).seed(seat)

for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} earned {reward:+.2f}")
        env.step(None)
    else:
        env.step(env.action_space(agent).sample(observation["action_mask"]))
env.close()
