"""Tools, and the ones that are built in."""
