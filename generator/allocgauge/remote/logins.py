"""How an exporter proves who it is."""

import os
from base64 import b64encode
from typing import Protocol

from allocgauge.errors import NoReply, Reason, UsageError
from allocgauge.remote.http import secret

_SPNEGO = "1.3.6.1.5.5.2"


class Login(Protocol):
    advice: str  # for when the server refuses

    def headers(self, host: str) -> dict[str, str]: ...


class Basic:
    """Basic auth from PREFIX_USER and PREFIX_PASSWORD. With neither variable set, no header is sent."""

    def __init__(self, prefix: str) -> None:
        variables = f"{prefix}_USER", f"{prefix}_PASSWORD"
        self.advice = f"set {' and '.join(variables)}, or pass --kerberos"
        self._headers = {}
        if any(os.environ.get(variable, "").strip() for variable in variables):
            login = b64encode(":".join(map(secret, variables)).encode()).decode()
            self.advice = f"check {' and '.join(variables)}"
            self._headers = {"Authorization": f"Basic {login}"}

    def headers(self, host: str) -> dict[str, str]:
        return self._headers


class Kerberos:
    """Tickets come from the usual cache. With KRB5_CLIENT_KTNAME, the library gets and renews them itself."""

    advice = "the server refused the ticket; the URL must name the host as its HTTP/ principal does"

    def __init__(self) -> None:
        try:
            import gssapi
        except ImportError:
            raise UsageError("--kerberos needs an extra: pip install 'allocgauge[kerberos]'") from None
        self._gssapi = gssapi

    def headers(self, host: str) -> dict[str, str]:
        """A server accepts each token only once."""
        gssapi = self._gssapi
        service = gssapi.Name(f"HTTP@{host}", gssapi.NameType.hostbased_service)
        try:
            token = gssapi.SecurityContext(name=service, mech=gssapi.OID.from_int_seq(_SPNEGO)).step()
        except gssapi.exceptions.GSSError as error:
            cause = f"no Kerberos ticket for HTTP/{host} ({error}); run kinit, or set KRB5_CLIENT_KTNAME to a keytab"
            raise NoReply(cause, Reason.CREDENTIALS) from None
        return {"Authorization": f"Negotiate {b64encode(token).decode()}"}
