"""Runs the gate as a workflow step: its commits, waivers, a fork's report and publishing."""
