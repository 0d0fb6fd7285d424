"""What a run leaves behind: typed sums and their stored schema. NumPy only."""
