"""Reading the record: traces, and checks of the hash chain."""
