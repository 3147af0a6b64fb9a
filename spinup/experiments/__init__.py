"""Many runs: grids, suites, executors, reading logs, statistics, plots and reports."""
