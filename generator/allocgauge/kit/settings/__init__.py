"""What a pack builds its part of the config from."""
