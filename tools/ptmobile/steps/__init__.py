"""The commands that build actions run. Each reads files and writes files."""
