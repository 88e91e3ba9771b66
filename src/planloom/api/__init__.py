"""The public API: the engine, runs, results and plan files."""
