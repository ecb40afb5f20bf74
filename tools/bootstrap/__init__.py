"""Installs the pinned tools into the user cache. Needs only Python 3.10's standard library."""
