"""Reads object files and libraries."""
