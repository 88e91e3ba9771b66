"""`planloom eval`: puts questions with known answers to each mode, and reports how they did."""
