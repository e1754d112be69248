"""Defines the keys of `sage.yml`, and how they combine with flags."""
