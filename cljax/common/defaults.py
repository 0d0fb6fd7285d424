"""Defaults that the command line shows in its help, which must not wait for NumPy."""

CHECKPOINT_SECONDS = 120.0
THERMALISATION, MEASUREMENT = 15, 50  # relaxation times
