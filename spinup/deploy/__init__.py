"""Using a trained policy: loading, watching, recording and exporting it."""
