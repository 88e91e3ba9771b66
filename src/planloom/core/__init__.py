"""The state machine: events, state and decisions. Nothing here does I/O or reads a clock."""
