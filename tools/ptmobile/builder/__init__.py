"""What `pt build` does: writes a Bazel workspace for a request, builds it, and copies the result.

request -> staging -> workspace -> bazel -> events -> result
"""
