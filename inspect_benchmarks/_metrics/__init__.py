"""Metrics from attempts. Each is computed here once, for a log and for a report alike. An undefined one is None."""
