"""The `logs` source: files are streamed, and their records counted by message template."""
