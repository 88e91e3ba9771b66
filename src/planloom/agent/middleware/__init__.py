"""The middleware round model calls and tool calls, one feature in each module. `chains.py` orders it."""
