"""What may be said at the end: claims, verdict, envelope, authority, text."""
