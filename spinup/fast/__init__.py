"""Speed tricks, with the private PyTorch names that they need. Each has a plain fallback."""
