"""From what the user typed to the plan of a run. Nothing here builds a network or writes a file."""
