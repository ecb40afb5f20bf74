"""Writes the C++ for one selection."""
