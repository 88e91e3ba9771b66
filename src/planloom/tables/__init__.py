"""Table steps: read many items, and give typed rows with the evidence for each value."""
