"""Closes needs over the operator index, checks the result, and states it as a plan."""
