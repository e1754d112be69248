"""Talks to GitHub: reads the event and inputs, calls the API, keeps the comment and writes the runner's files."""
