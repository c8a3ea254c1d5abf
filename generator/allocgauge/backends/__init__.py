"""One folder for each vendor, and the interface through which the rest of allocgauge reaches them."""
