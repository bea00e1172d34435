"""Forms of English and Chinese text. Each question here has one right answer."""
