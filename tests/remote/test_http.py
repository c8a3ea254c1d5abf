import base64
import socket
import ssl
import threading

import pytest
import trustme

from allocgauge.errors import RemoteError, UsageError
from allocgauge.remote import http
from allocgauge.remote.http import Hints, Refused, Server, Unclear, secret
from tests.support.fake_http import HANG_UP, FakeServer, Reply
from tests.support.processes import free_port

ADVICE = Hints(url="fix the URL", credentials="fix the token", permissions="grant more")
PAGE = b"<!doctype html><html><body>Sign in</body></html>"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(http, "sleep", seconds.append)
    return seconds


@pytest.fixture
def fake():
    with FakeServer() as server:
        yield server


def replying(fake, *replies, **options):
    """A client of a server that gives these replies in turn, and the last one from then on."""
    fake.intercept = lambda request, answer: replies[min(len(fake.requests), len(replies)) - 1]
    return Server("Thing", fake.url, ADVICE, headers={"Authorization": "Bearer s3cret"}, secrets=["s3cret"], **options)


def test_query_body_and_form_arrive_as_given(fake):
    server = replying(fake, Reply(200, {"ok": 1}))
    assert server.request("POST", "/a", query={"q": "a&b=ü"}, body={"x": [1]}) == {"ok": 1}
    server.request("POST", "/b", form={"q": 'up{a="+"}'})
    assert [(r.query, r.body) for r in fake.requests] == [({"q": "a&b=ü"}, {"x": [1]}), ({}, {"q": 'up{a="+"}'})]


UNCLEAR = [Reply(500, {}), Reply(502, PAGE), HANG_UP, Reply(200, b'{"cut')]


@pytest.mark.parametrize("failure", UNCLEAR)
def test_a_read_is_repeated_with_growing_pauses_and_then_given_up(fake, waits, failure):
    assert replying(fake, failure, failure, Reply(200, [1])).request("GET", "/") == [1]
    assert waits == [0.5, 1]
    with pytest.raises(Unclear):
        replying(fake, failure).request("POST", "/", read_only=True)
    assert len(fake.requests) == 3 + 4


@pytest.mark.parametrize("failure", UNCLEAR)
def test_a_write_is_not_repeated_after_an_unclear_failure(fake, failure):
    with pytest.raises(Unclear):
        replying(fake, failure, Reply(200, {})).request("POST", "/", body={})
    assert len(fake.requests) == 1


def test_a_silent_server_times_out(fake, monkeypatch):
    monkeypatch.setattr(http, "DEADLINE_SECONDS", 0.5)
    release = threading.Event()
    fake.intercept = lambda request, answer: release.wait(30) and HANG_UP
    with pytest.raises(Unclear, match="timed out"):
        Server("Thing", fake.url, ADVICE).request("POST", "/")
    release.set()


@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"])
def test_a_reply_that_trickles_in_meets_the_deadline_and_is_not_asked_for_again(monkeypatch, waits, head):
    monkeypatch.setattr(http, "DEADLINE_SECONDS", 0.5)
    done = threading.Event()

    def trickle():
        with listener.accept()[0] as client:
            client.sendall(head)
            while not done.wait(0.02):
                client.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(Unclear, match=r"no complete answer in 0\.5 s"):
            Server("Thing", f"http://127.0.0.1:{listener.getsockname()[1]}", ADVICE).request("GET", "/")
        done.set()
    assert waits == []


@pytest.mark.parametrize("header", ["X-RateLimit-Reset", "Retry-After"])
def test_a_rate_limit_is_waited_out_even_by_a_write(fake, waits, header):
    assert replying(fake, Reply(429, {}, {header: 7}), Reply(200, 1)).request("POST", "/") == 1
    assert waits == [7]


@pytest.mark.parametrize(("reset", "requests"), [(3600, 1), (1, 4), ("soon", 4)])
def test_a_lasting_rate_limit_is_an_error(fake, reset, requests):
    with pytest.raises(RemoteError, match="rate limited; try again"):
        replying(fake, Reply(429, {}, {"X-RateLimit-Reset": reset})).request("GET", "/")
    assert len(fake.requests) == requests


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Reply(401, {"message": "s3cret is\n\x1b[31mwrong"}), "(*** is [31mwrong); fix the token"),
        (Reply(401, PAGE), "fix the token"),
        (Reply(403, {"errors": ["No", "Never"]}), "(No; Never); grant more"),
        (Reply(404, {"error": "what"}), "(what); fix the URL"),
        (Reply(404, b"404 page not found"), "not JSON in place of the API; fix the URL"),
        (Reply(413, PAGE), "raise the proxy's limit"),
        (Reply(200, PAGE), "an HTML page"),
        (Reply(200, b""), "not JSON"),
        (Reply(200, b"[" * 200_000), "not JSON"),
    ],
)
def test_errors_say_what_to_do(fake, reply, says):
    with pytest.raises(RemoteError) as caught:
        replying(fake, reply).request("GET", "/x")
    assert str(caught.value).startswith(f"Thing: GET {fake.url}/x: HTTP {reply.status}")
    assert says in str(caught.value)


def test_a_proxys_404_is_not_the_apis(fake):
    with pytest.raises(RemoteError) as caught:
        replying(fake, Reply(404, PAGE)).request("GET", "/")
    assert not isinstance(caught.value, Refused)


@pytest.mark.parametrize("status", [301, 302, 307])
def test_no_redirect_is_followed(fake, status):
    with FakeServer() as elsewhere:
        server = replying(fake, Reply(status, b"", {"Location": f"{elsewhere.url}/login?state=abc"}))
        with pytest.raises(RemoteError, match=f"redirect to {elsewhere.url}/login, which"):
            server.request("GET", "/")
        assert not elsewhere.requests


def test_a_closed_port():
    with pytest.raises(RemoteError, match=r"cannot connect .*refused.*fix the URL"):
        Server("Thing", f"http://127.0.0.1:{free_port()}", ADVICE).request("GET", "/")


def test_a_private_ca_is_trusted_only_when_named(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with FakeServer(tls=context) as fake:
        with pytest.raises(RemoteError, match="pass --ca-file"):
            replying(fake, Reply(200, 1)).request("GET", "/")
        assert replying(fake, Reply(200, 1), ca_file=tmp_path / "ca.pem").request("GET", "/") == 1
        with pytest.raises(UsageError, match=r"nothing\.pem: not a readable file"):
            replying(fake, ca_file=tmp_path / "nothing.pem")


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(fake, monkeypatch):
    fake.intercept = lambda request, answer: Reply(200, "proxy")
    monkeypatch.setenv("http_proxy", fake.url.replace("//", "//me:p%40ss@"))
    monkeypatch.setenv("no_proxy", "other.test")
    url = f"http://127.0.0.2:{free_port()}"
    assert Server("Thing", url, ADVICE).request("GET", "/") == "proxy"
    assert base64.b64decode(fake.requests[0].headers["Proxy-Authorization"].split()[1]) == b"me:p@ss"
    monkeypatch.setenv("no_proxy", "127.0.0.2")
    with pytest.raises(RemoteError, match="cannot connect"):
        Server("Thing", url, ADVICE).request("GET", "/")


@pytest.mark.parametrize("url", ["", "localhost:1", "ftp://localhost", "http://[", "http://me:s3cret@localhost:1"])
def test_a_malformed_url_is_refused_without_being_repeated(url):
    with pytest.raises(UsageError, match="the Thing URL") as caught:
        Server("Thing", url, ADVICE)
    assert "s3cret" not in str(caught.value)


def test_a_secret_is_trimmed_and_never_quoted(monkeypatch):
    monkeypatch.setenv("TOKEN", " s3cret\r\n")
    assert secret("TOKEN") == "s3cret"
    for value in ("", "s3cret\nmore", "s3cret…"):
        monkeypatch.setenv("TOKEN", value)
        with pytest.raises(UsageError, match=r"^TOKEN") as caught:
            secret("TOKEN")
        assert "s3cret" not in str(caught.value)
