"""A guarded agent's own words: what in them is checked, and what reaches the user."""
