"""Runs on many machines: Temporal dispatches the work, and the log in Postgres holds all of its state."""
