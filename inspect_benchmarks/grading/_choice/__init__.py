"""Which option a reply has chosen."""
