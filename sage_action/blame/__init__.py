"""Blame: finds the hunks behind a block, and judges the edit without them."""
