"""The judge that runs on this machine, on small encoder models."""
