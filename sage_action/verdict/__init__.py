"""Pairs trials into items, and applies the policy to them."""
