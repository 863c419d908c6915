"""Sortie files."""
