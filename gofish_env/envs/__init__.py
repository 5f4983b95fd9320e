"""The PettingZoo and Gymnasium environments."""
