"""A run is one record, however many logs hold it. Read logs, fold them into runs, and write new ones."""
