"""How other people's queries misread YARN, for `lint`."""
