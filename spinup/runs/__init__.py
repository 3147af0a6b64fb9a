"""The run folder: settings, log, checkpoints and policy files."""
