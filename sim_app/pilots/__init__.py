"""Built-in pilots, and the loading of any PILOT."""
