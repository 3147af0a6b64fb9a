"""The training loop, its settings, and the parts of a run."""
