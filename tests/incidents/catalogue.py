"""For every alert, what must page and the near miss that must not."""

from tests.incidents import nomad, nomad_down, yarn, yarn_gpus

INCIDENTS = nomad.INCIDENTS + nomad_down.INCIDENTS + yarn.INCIDENTS + yarn_gpus.INCIDENTS
