"""From a URL, a CA file and the proxy variables to a pool of connections."""

import ssl
from pathlib import Path
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, LocationParseError
from urllib3.util import Url, parse_url

from allocgauge.errors import UsageError


def parse_address(name: str, url: str) -> Url:
    # No message repeats the URL, which may hold a password.
    try:
        address = parse_url(url.strip())
    except LocationParseError:
        address = Url()
    if address.scheme not in ("http", "https") or not address.host:
        raise UsageError(f"the {name} URL must look like https://HOST[:PORT][/PATH]")
    if address.auth:
        raise UsageError(f"the {name} URL holds a user name or password; credentials come from the environment")
    return address._replace(query=None, fragment=None)


def trusting(ca_file: Path | None) -> ssl.SSLContext | None:
    """A TLS context that also trusts this CA file, or None for the default context."""
    if not ca_file:
        return None
    context = ssl.create_default_context()  # the system's CAs stay trusted beside the private one
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        raise UsageError(f"{ca_file}: not a readable file of PEM certificates ({error.strerror})") from None
    return context


def pool_for(address: Url, ca_file: Path | None) -> urllib3.PoolManager:
    context = trusting(ca_file)
    proxy_url = getproxies().get(str(address.scheme))
    if not proxy_url or proxy_bypass(str(address.netloc)) or address.host in ("localhost", "127.0.0.1", "[::1]"):
        return urllib3.PoolManager(ssl_context=context)
    try:
        proxy = parse_url(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
        login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
        return urllib3.ProxyManager(proxy.url, proxy_headers=login, ssl_context=context)
    except HTTPError:
        raise UsageError(f"{str(address.scheme).upper()}_PROXY must look like http://HOST[:PORT]") from None
