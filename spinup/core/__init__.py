"""The training loop, and the parts that run inside it."""
