"""Reading runs: logs, curves, statistics, plots and reports."""
