"""What a run is made of: its policy, its events, and the state that they fold into."""
