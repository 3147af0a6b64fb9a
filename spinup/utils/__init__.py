"""Spinning Up's Python interface, as thin fronts over the same classes."""
