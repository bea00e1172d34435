"""The append-only store of runs: the format, its hash chain, and the databases that hold it."""
