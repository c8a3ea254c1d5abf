"""MIT's real KDC on loopback, with its database in a folder of its own."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import ROOT, free_port, running, wait_for

REALM = "LAB.TEST"


@contextmanager
def kdc(folder, *principals):
    """Gives the environment that points Kerberos at it. Each principal gets a keytab, named for its first part."""
    home = Path(subprocess.check_output([ROOT / "scripts/install-tool", "krb5"], text=True).strip()).parent
    port = free_port()
    (folder / "krb5.conf").write_text(f"""\
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
[realms]
{REALM} = {{
  kdc = 127.0.0.1:{port}
}}
""")
    (folder / "kdc.conf").write_text(f"""\
[realms]
{REALM} = {{
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
""")
    env = os.environ | {"KRB5_CONFIG": f"{folder}/krb5.conf", "KRB5_KDC_PROFILE": f"{folder}/kdc.conf"}
    subprocess.run([home / "sbin/kdb5_util", "create", "-s", "-P", "lab"], env=env, check=True)
    for name in principals:
        for query in f"addprinc -randkey {name}", f"ktadd -k {folder}/{name.partition('/')[0]}.keytab {name}":
            subprocess.run([home / "sbin/kadmin.local", "-q", query], env=env, check=True)
    with running([home / "sbin/krb5kdc", "-n"], folder / "kdc.log", env=env):
        wait_for("the KDC", lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        yield env
