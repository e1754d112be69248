"""`init` surveys a repository, and writes the two files that gate it."""
