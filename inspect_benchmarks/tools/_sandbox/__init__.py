"""Run the Python that a model writes."""
