"""What functions.py times: an entry for each Function, with what its peers do for the same result."""
