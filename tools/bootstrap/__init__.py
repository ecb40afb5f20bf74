"""Installs the pinned tools into the user cache. Needs only the standard library and pip."""
