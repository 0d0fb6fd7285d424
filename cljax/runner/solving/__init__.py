"""`solve`: a sequence of ordinary runs, each chosen by what those before it found."""
