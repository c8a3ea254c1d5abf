"""How other people's queries misread Nomad, for `lint`."""
