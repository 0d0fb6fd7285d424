"""The machine that cljax runs on: its memory and its signals."""
