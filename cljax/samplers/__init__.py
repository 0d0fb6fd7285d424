"""One walker, one step. Noise comes in as an argument."""
