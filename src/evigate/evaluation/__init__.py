"""What a configuration does and would do: cases, qualification, counterfactuals and shadows."""
