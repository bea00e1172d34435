"""The `documents` source: a folder of files, read into passages and kept in a search index."""
