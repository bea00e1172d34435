"""Carries out what the kernel decides: appends events, calls sources and judges, holds leases."""
