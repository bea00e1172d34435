"""Where evidence comes from. A source returns passages or raises; it decides nothing."""
