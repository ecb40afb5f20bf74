"""Finishes a runtime once it is compiled: the seal, and what its library exports."""
