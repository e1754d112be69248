"""`grow`: finds the sections that no case guards, and adds cases for them."""
