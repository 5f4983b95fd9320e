"""One module for each verb. They import what is slow only when they run."""
