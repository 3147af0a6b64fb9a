"""Running many runs: grids, suites, jobs and their executors."""
