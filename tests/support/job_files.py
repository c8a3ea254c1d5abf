"""Job files before and after advice. In a sample, a line that starts with `-` or `+` is only in one of the two."""

import shutil
import subprocess
from dataclasses import dataclass
from textwrap import dedent

import pytest

from allocgauge.packs.nomad.history.allocations import Task
from allocgauge.packs.nomad.history.jobspecs.changes import SizeChange

BIG, DEFAULT = {"cpu": 4000, "memory": 8192}, {"cpu": 100, "memory": 300}
SMALL = {"cpu": 500, "memory": 640}


def change(advised=SMALL, running=BIG, allocations=1, is_asked_about=True, **names):
    task = Task(**{"cluster": "", "namespace": "default", "job": "web", "group": "main", "task": "app"} | names)
    return SizeChange(task, running, advised, allocations, is_asked_about)


def job(resources="cpu = 4000; memory = 8192", head="", name="web"):
    """A job of one task. The lines of its `resources` block are separated by `;`."""
    lines = "".join(f"        {line}\n" for line in resources.split("; "))
    task = f'    task "app" {{\n      driver = "docker"\n\n      resources {{\n{lines}      }}\n    }}\n'
    return f'job "{name}" {{\n{head and f"  {head}{chr(10)}"}  group "main" {{\n{task}  }}\n}}\n'


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode(errors="surrogateescape"))


def apply(folder, diff, command=("git", "apply")):
    run_tool(folder, command, diff)


def run_tool(folder, command, text=""):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, input=text.encode(errors="surrogateescape"), cwd=folder, check=True, capture_output=True)


@dataclass
class Sample:
    text: str
    changes: list[SizeChange]

    def _side(self, other):
        lines = dedent(self.text).strip("\n").split("\n")
        return "".join(f"{line[1:]}\n" for line in lines if not line.startswith(other))

    @property
    def before(self):
        return self._side("+")

    @property
    def after(self):
        return self._side("-")


SAMPLES = {
    "all else is kept": Sample(
        """
         variable "memory" {
           default = 8192
         }

         job "web" {
           group "main" {
             task "app" {
               driver = "docker"

               template {
                 destination = "local/notes"
                 data        = <<EOT
         # allocgauge: ignore
         resources {
           cpu = 4000
         }
         EOT
                 env         = false
               }

               resources {
                 # cpu = 4000
        -        cpu        = 4000       # MHz
        +        cpu        = 500        # MHz
                 memory     = var.memory // MiB
                 memory_max = -1

                 device "nvidia/gpu" {
                   count = 1
                 }
               }
             }

             task "pinned" {
               driver = "docker"
               meta   = { note = "# allocgauge: ignore" }

               resources {
                 cores  = 2
        -        memory = "8192"
        +        memory = "640"
               }
             }
           }
         }
        """,
        [change(), change(task="pinned", running=BIG | {"cpu": 4490})],
    ),
    "missing keys": Sample(
        """
         job "web" {
           group "main" {
             task "app" {
               driver = "docker"
               resources {
        -        cpu    = 4000 # MHz
        -        memory = 8192 # MiB
        +        cpu        = 500 # MHz
        +        memory     = 640 # MiB
        +        memory_max = 9000
               }
             }
             task "logs" {
               driver = "docker"
        -      resources {       # small
        +      resources { # small
        +        cpu    = 50
                 memory = 2 * 32 # each
               }
             }
             task "gpu" {
               driver = "docker"
               resources {
        +        memory = 64
                 device "gpu" {}
               }
             }
           }
         }
        """,
        [
            change(SMALL | {"memory_max": 9000}),
            change({"cpu": 50}, {"cpu": 100, "memory": 64}, task="logs"),
            change({"memory": 64}, DEFAULT, task="gpu"),
        ],
    ),
    "no block": Sample(
        """
         job "web" {
           task "alone" {
             driver = "docker" # last
        +
        +    resources {
        +      cpu    = 500
        +      memory = 640
        +    }
           }

           group "main" {
             task "app" {
               driver = "docker"
               user   = <<EOT
         nobody
         EOT
        +
        +      resources {
        +        memory = 64
        +      }
             }
           }
         }
        """,
        [change(SMALL, DEFAULT, group="alone", task="alone"), change({"memory": 64}, DEFAULT)],
    ),
    "blocks on one line": Sample(
        """
         job "web" {
           group "main" {
        -    task "app" { driver = "docker" }
        +    task "app" {
        +      driver = "docker"
        +
        +      resources {
        +        cpu = 500
        +      }
        +    }
             task "replaced" {
               driver = "docker"
        -      resources { cpu = 4000 }
        +      resources { cpu = 500 }
             }
             task "opened" {
               driver = "docker"
        -      resources { cpu = 4000 } # why
        +      resources {
        +        cpu    = 500
        +        memory = 640
        +      } # why
             }
             task "empty" {
               driver = "docker"
        -      resources {}
        +      resources {
        +        memory = 640
        +      }
             }
           }
         }
        """,
        [
            change({"cpu": 500}, DEFAULT),
            change({"cpu": 500}, DEFAULT | {"cpu": 4000}, task="replaced"),
            change(SMALL, DEFAULT | {"cpu": 4000}, task="opened"),
            change({"memory": 640}, DEFAULT, task="empty"),
        ],
    ),
    "a style of its own": Sample(
        """
         job web {
         \tgroup main {
         \t\ttask app {
         \t\t\tdriver="docker"
         \t\t\tresources {
        -\t\t\t\tcpu=4000 /* was
        +\t\t\t\tcpu=500 /* was
         \t\t\t\tmore */
        +\t\t\t\tmemory = 640
         \t\t\t\tdevice gpu {}
         \t\t\t}
         \t\t}
         \t\ttask other {
         \t\t\tdriver="docker" # \f \u2028 \x85 é
        +
        +\t\t\tresources {
        +\t\t\t\tcpu = 50
        +\t\t\t}
         \t\t}
         \t}
         }
        """,
        [change(SMALL, DEFAULT | {"cpu": 4000}), change({"cpu": 50}, DEFAULT, task="other")],
    ),
    "proxies": Sample(
        """
         job "web" {
           group "main" {
             network {
               mode = "bridge"
             }

             service {
               port = "80"
               connect {
                 sidecar_service {}
        +
        +        sidecar_task {
        +          shutdown_delay = "5s"
        +
        +          logs {
        +            max_files     = 2
        +            max_file_size = 2
        +          }
        +
        +          resources {
        +            cpu    = 50
        +            memory = 128
        +          }
        +        }
               }
             }

             service {
               name = "${JOB}-admin"
               port = "81"
               connect {
                 sidecar_service {}
                 sidecar_task {
                   kill_timeout = "9s"
        +
        +          resources {
        +            memory = 64
        +          }
                 }
               }
             }

             service {
               name = "metrics"
               port = "82"
               connect {
                 sidecar_service {}
                 sidecar_task {
                   name = "envoy"
                   resources {
        -            cpu = 4000
        +            cpu = 500
                   }
                 }
               }
             }

             task "app" {
               driver = "docker"
             }
           }

           group "edge" {
             network {
               mode = "bridge"
               port "wan" {}
             }

             service {
               name = "gate"
               port = "wan"
               connect {
                 gateway {
                   mesh {}
                 }
                 sidecar_task {
                   resources {
        -            memory = 8192
        +            memory = 640
                   }
                 }
               }
             }
           }
         }
        """,
        [
            change({"cpu": 50}, {"cpu": 250, "memory": 128}, task="connect-proxy-web-main"),
            change({"memory": 64}, DEFAULT, task="connect-proxy-web-admin"),
            change({"cpu": 500}, DEFAULT | {"cpu": 4000}, task="envoy"),
            change({"memory": 640}, DEFAULT | {"memory": 8192}, group="edge", task="connect-mesh-gate"),
        ],
    ),
}
