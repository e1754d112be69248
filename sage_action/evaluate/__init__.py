"""Gets the trials that a plan needs: the scheduler, the strategies, the store and the budget."""
