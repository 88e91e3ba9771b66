"""Utilities that every layer may use: settings, threads, networking and per-loop resources."""
