"""Tools for working on this project. No user's build runs them."""
