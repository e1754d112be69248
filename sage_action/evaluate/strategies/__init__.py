"""Strategies choose the next trials from those so far. They do no I/O."""
