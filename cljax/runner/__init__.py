"""Request → plan → running state → record, with checkpoints."""
