"""Making and checking environments, their spaces, goal rules and symmetries."""
