"""Batch sums to estimates and verdicts, with NumPy and SciPy alone."""
