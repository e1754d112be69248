"""Reads commits and the skills in them, and makes the two temporary trees."""
