"""Records and checkpoints, to and from disk."""
