"""Things that choose asks, the arena that scores them, and records of their games."""

from gofish_agents.analysis.players import analyse
from gofish_agents.analysis.reports import Analysis
from gofish_agents.bots import BOTS
from gofish_agents.evaluation.arena import evaluate
from gofish_agents.evaluation.comparison import Comparison, compare, games_needed
from gofish_agents.evaluation.reports import save_tournament
from gofish_agents.evaluation.results import Result
from gofish_agents.evaluation.suite import BenchmarkResults, TaskScore, benchmark
from gofish_agents.evaluation.tournament import Tournament, play_tournament
from gofish_agents.function_policy import from_function
from gofish_agents.loading import load
from gofish_agents.mixture import Mixture
from gofish_agents.neural.policy_file import save_onnx
from gofish_agents.records import Record, iter_records, read_records, write_records
from gofish_agents.records.datasets import Dataset, to_arrays, to_chats
from gofish_agents.sampling.sampler import sample_game, sample_hands
from gofish_agents.search import SearchPolicy
from gofish_agents.solving.exact import BestResponse, best_response
from gofish_agents.text_policy import from_text
from gofish_agents.values.action_values import action_values
from gofish_agents.values.value_functions import win_chances
from gofish_env import Policy

__all__ = [
    "BOTS",
    "Analysis",
    "BenchmarkResults",
    "BestResponse",
    "Comparison",
    "Dataset",
    "Mixture",
    "Policy",
    "Record",
    "Result",
    "SearchPolicy",
    "TaskScore",
    "Tournament",
    "action_values",
    "analyse",
    "benchmark",
    "best_response",
    "compare",
    "evaluate",
    "from_function",
    "from_text",
    "games_needed",
    "iter_records",
    "load",
    "play_tournament",
    "read_records",
    "sample_game",
    "sample_hands",
    "save_onnx",
    "save_tournament",
    "to_arrays",
    "to_chats",
    "win_chances",
    "write_records",
]
