"""The packs that come with allocgauge. Like any other, each is found through an entry point."""
