"""What wording alone shows of a meaning. It needs no download, and the kernel never imports it."""
