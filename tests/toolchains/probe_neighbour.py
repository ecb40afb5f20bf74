"""Imported by probe.py, which checks where it was found."""
