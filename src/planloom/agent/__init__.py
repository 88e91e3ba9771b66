"""The ReAct loop that carries out one step."""
