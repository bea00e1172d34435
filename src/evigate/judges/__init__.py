"""Judges read meaning, which the kernel never does. They give labels; the kernel decides."""
