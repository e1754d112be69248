"""What a case has around it: a project, set-up commands, fake commands and tools, and a user to talk to."""
