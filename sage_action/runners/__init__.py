"""The ways to get an answer. `table.py` lists them."""
