"""Cases: what they hold, how they are loaded and how their answers are graded."""
