"""What stands between a model and its provider: the meter, the token cap, the signs of a bad set-up and the budget."""
