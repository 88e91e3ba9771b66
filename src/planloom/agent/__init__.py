"""The ReAct agent that runs one step, and the middleware round its model calls and tool calls."""
