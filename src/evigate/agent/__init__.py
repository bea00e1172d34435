"""Planners: what drives a run when host code does not."""
