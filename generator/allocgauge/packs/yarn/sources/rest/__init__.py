"""The ResourceManager's REST API, through `allocgauge export`."""
