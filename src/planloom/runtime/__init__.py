"""Runs the core's decisions as asyncio tasks, in one process or on Temporal workers."""
