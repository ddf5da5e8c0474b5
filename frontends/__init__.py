"""Importers, which turn a model's file into a `tf` module."""
