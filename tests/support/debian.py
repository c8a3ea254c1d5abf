"""Programs that scripts/install-tool unpacks into a folder of their own."""

import os
import subprocess
from pathlib import Path

from tests.support.processes import ROOT


def unpacked(name):
    """The folder, and an environment in which its programs and libraries come first. Nothing else is inherited."""
    home = Path(subprocess.check_output([ROOT / "scripts/install-tool", name], text=True).strip()).parents[1]
    libraries = {library.parent for library in home.glob("**/lib*.so*")}
    return home, {
        "PATH": f"{home}/usr/bin:{home}/usr/sbin:/usr/bin:/usr/sbin:/bin:/sbin",
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, sorted(libraries))),
    }
