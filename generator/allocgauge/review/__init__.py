"""What can be wrong with a config whose every key is valid by itself."""
