"""Datadog's own client, for the site that the environment names, sending through our HTTP layer."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from datadog_api_client import ApiClient, Configuration
from datadog_api_client.v1.api.monitors_api import MonitorsApi

from allocgauge.documents import Json
from allocgauge.errors import UsageError
from allocgauge.remote.http import Hints, Refused, Server, secret

ADVICE = Hints(
    url="check DD_SITE, or DD_HOST if it is set",
    credentials="check DD_API_KEY and DD_APP_KEY, and that DD_SITE is their site",
    permissions="check DD_API_KEY and DD_APP_KEY, that DD_SITE is their site, and the application key's scopes",
)


class DatadogClient:
    """Pass `client` to any of the library's API classes. Their methods then take and return plain JSON."""

    def __init__(self, ca_file: Path | None = None, caller_paces: bool = False) -> None:
        keys = {"apiKeyAuth": secret("DD_API_KEY"), "appKeyAuth": secret("DD_APP_KEY")}
        url = os.environ.get("DD_HOST") or f"https://api.{_site()}"
        self.server = Server("Datadog", url, ADVICE, secrets=keys.values(), ca_file=ca_file)
        # Sites with a prefix of their own (us3.datadoghq.com) serve the UI there; the others under "app".
        self.app_url = re.sub(r"//api\.(?=[^./]+\.[^./]+$)", "//app.", self.server.url).replace("//api.", "//")
        # An empty host leaves the client's URLs as paths. Its models would drop or reject fields newer than they are.
        settings: Callable[..., Configuration] = Configuration
        self.client = ApiClient(settings(host="", api_key=keys, preload_content=False, check_input_type=False))
        self.client.rest_client = _Transport(self.server, caller_paces)

    def objection(self, monitor: Json) -> str | None:
        """Why Datadog would not accept the monitor."""
        monitors: Any = MonitorsApi(self.client)
        try:
            monitors.validate_monitor(monitor)
        except Refused as error:
            if error.status != 400:
                raise
            return error.reason
        return None


class _Transport:
    """Stands in for the client's own, which resends a failed create and carries the keys along redirects."""

    def __init__(self, server: Server, caller_paces: bool) -> None:
        self._send = partial(server.request, caller_paces=caller_paces)

    def request(
        self, method: str, path: str, *, query_params: Any, headers: Mapping[str, str], body: Any, **_: Any
    ) -> Any:
        read_only = path.endswith("/validate")
        return self._send(method, path, query=query_params or (), body=body, headers=headers, read_only=read_only)


def _site() -> str:
    site = os.environ.get("DD_SITE", "").strip().lower() or "datadoghq.com"
    # People paste the address of the page that they are looking at.
    found = re.fullmatch(r"(?:https://)?(?:ap[ip]\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)/?", site)
    if not found:
        raise UsageError(
            "DD_SITE must be a site such as datadoghq.eu or us5.datadoghq.com; a whole URL goes in DD_HOST"
        )
    return found[1]
