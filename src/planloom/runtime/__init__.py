"""Carries out what the core decides, and reports what happened as events."""
