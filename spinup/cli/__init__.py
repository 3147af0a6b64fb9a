"""The command line: flags made from settings, and one small module for each command."""
