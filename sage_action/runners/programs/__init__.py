"""Runs cases in the agents that skills are written for. Importing this package loads none of its modules."""
