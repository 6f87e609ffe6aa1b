"""What the model is shown, how it is called, and what watches over a run. Internal."""
