"""Starts each child of the gate, confines it where that is asked for, and ends all that it leaves behind."""
