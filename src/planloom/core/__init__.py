"""The decisions of a run. Nothing here does I/O or reads a clock."""
