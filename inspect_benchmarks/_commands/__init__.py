"""A command is one folder, one function and one result. The modules beside the folders are what several share."""
