"""The verbs, by subject. They import torch, FastAPI and Matplotlib only when they run."""
