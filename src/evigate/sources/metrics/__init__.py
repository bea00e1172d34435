"""The `metrics` source: series from files or Prometheus, summarised over a window."""
