"""What every layer shares: options, checked numbers, and numbers as text."""
