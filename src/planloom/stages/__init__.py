"""The model calls around the steps, each with its prompt."""
