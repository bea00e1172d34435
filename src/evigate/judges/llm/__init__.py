"""A language model as judge. Each task has its own instructions, and its own form of report."""
