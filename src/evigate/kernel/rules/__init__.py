"""What a command may do while a run gathers evidence."""
