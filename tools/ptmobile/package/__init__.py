"""Packages a library: as a kit or as a framework, with its notices."""
