"""Runs on many machines: Temporal places the work, and the log in Postgres holds all of its state."""

from planloom.runtime.cluster.host import TemporalHost

__all__ = ["TemporalHost"]
