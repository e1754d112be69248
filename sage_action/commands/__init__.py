"""Does each command's work, apart from its flags and its exit code."""
