"""The `search` policy, its playouts, and the odds of a book by which it scores them."""

from gofish_agents.search.policy import DEFAULT_BUDGET, SearchPolicy

__all__ = ["DEFAULT_BUDGET", "SearchPolicy"]
