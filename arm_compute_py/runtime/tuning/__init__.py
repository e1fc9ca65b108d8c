"""Choosing kernel variants by timing them, and the file that remembers the choices."""
