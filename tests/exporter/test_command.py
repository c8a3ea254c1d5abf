"""`allocgauge export` as a user runs it, against ResourceManagers that work and that fail."""

import gzip
import socket
import ssl
import threading
from base64 import b64encode
from contextlib import suppress

import pytest
import trustme
import urllib3

from allocgauge.remote import endpoint
from tests.support.datadog.yarn import capture
from tests.support.fake_http import HANG_UP, FakeServer, Reply
from tests.support.processes import free_port
from tests.support.yarn_exporter import FakeResourceManager, exporting, values

FILES = capture("over-guarantee").files


def once(cli, *servers, options=()):
    return cli(
        "export", "--once", *options, *(word for server in servers for word in ("--resourcemanager", server.url))
    )


def vcores(page):
    return values(page, "yarn_queue_used_resources", "queue", resource="vcores").get("root.a")


def failures(page):
    assert "yarn_queue" not in page
    assert values(page, "yarn_exporter_up") == {(): 0}
    return {reason for reason, value in values(page, "yarn_exporter_failure", "reason").items() if value}


def answering(server, reply):
    server.intercept = lambda request, answer: reply


def test_it_follows_a_failover_and_never_serves_old_figures(manager, tmp_path):
    with FakeResourceManager(capture("absolute-idle").files) as other:
        options = [word for server in (manager, other) for word in ("--resourcemanager", server.url)]
        standby, active = Reply(307, b"", {"Location": "/elsewhere"}), other.intercept
        with exporting(tmp_path, *options) as (url, _):

            def page():
                return urllib3.request("GET", url).data.decode()

            answering(other, standby)
            assert vcores(page()) == 11
            answering(manager, standby)
            assert failures(page()) == {"standby"}
            other.intercept = active
            assert values(page(), "yarn_exporter_source_info", "resourcemanager") == {other.url: 1}
            assert vcores(page()) == 0
    assert (tmp_path / "export.log").read_text().endswith("The page has figures again.\n")


def test_it_contacts_neither_a_redirects_target_nor_a_proxy(cli, manager, monkeypatch):
    with FakeServer() as standby:
        monkeypatch.setenv("http_proxy", manager.url)
        answering(standby, Reply(307, b"", {"Location": f"{manager.url}/ws/v1/cluster/scheduler"}))
        assert failures(once(cli, standby).out) == {"standby"}
    assert manager.requests == []


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(200, b"This is standby RM. Redirecting to the current active RM"), "standby"),
        (Reply(200, b"<html>Sign in</html>"), "nonsense"),
        (Reply(200, b""), "nonsense"),
        (Reply(200, b"\xff\xfe"), "nonsense"),
        (Reply(200, FILES["rest/scheduler.json"][:5000].encode()), "nonsense"),
        (Reply(200, FILES["rest/scheduler.json"].replace("11", "1" + "0" * 400).encode()), "nonsense"),
        (Reply(200, b'{"x":' + b"[" * 100_000), "nonsense"),
        (Reply(200, gzip.compress(b"{}"), {"Content-Encoding": "gzip"}), "nonsense"),
        (Reply(200, {"scheduler": {"schedulerInfo": {"type": "fifoScheduler"}}}), "nonsense"),
        (Reply(404), "nonsense"),
        (HANG_UP, "nonsense"),
        (Reply(503), "unreachable"),
        (Reply(401), "credentials"),
        (Reply(200, b"{", {"Content-Length": 129 * 2**20}), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_gives_a_page_that_says_so(cli, manager, caplog, reply, reason):
    answering(manager, reply)
    result = once(cli, manager)
    assert (result.code, failures(result.out)) == (3, {reason})
    assert manager.url in caplog.text


def test_a_reply_is_refused_past_the_limit(cli, manager, monkeypatch):
    monkeypatch.setattr(endpoint, "LARGEST_REPLY_MIB", 0.01)
    assert failures(once(cli, manager).out) == {"too_large"}


def test_nothing_listening_is_unreachable(cli):
    result = cli("export", "--once", "--resourcemanager", f"http://127.0.0.1:{free_port()}")
    assert failures(result.out) == {"unreachable"}


@pytest.fixture
def trickling():
    """A server whose reply never ends, and never pauses for long."""
    done = threading.Event()

    def trickle():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while not done.wait(0.01):
                connection.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        done.set()


def test_a_slow_resourcemanager_meets_the_deadline(cli, trickling):
    assert failures(cli("export", "--once", "--timeout", "0.2", "--resourcemanager", trickling).out) == {"timeout"}


def test_one_that_hangs_does_not_hide_the_active_one(cli, manager, trickling):
    assert vcores(once(cli, manager, options=["--timeout", "600", "--resourcemanager", trickling]).out) == 11


def test_without_the_applications_the_page_says_so_and_keeps_the_queues(cli, manager):
    manager.intercept = lambda request, answer: Reply(500) if request.path.endswith("apps") else answer()
    page = once(cli, manager).out
    assert (vcores(page), values(page, "yarn_exporter_applications_known")) == (11, {(): 0})


def test_a_gateway_with_a_private_ca_and_a_password(cli, tmp_path, monkeypatch, caplog):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusted, login = ["--ca-file", tmp_path / "ca.pem"], "Basic " + b64encode(b"sre:s3cret").decode()
    with FakeResourceManager(FILES, tls=tls, prefix="/gateway/default/resourcemanager") as knox:
        knox.refusal = lambda request: request.headers["Authorization"] != login and Reply(401, b"s3cret?")
        knox.url += "/v1/cluster"
        assert failures(once(cli, knox).out) == {"certificate"}
        assert failures(once(cli, knox, options=trusted).out) == {"credentials"}
        monkeypatch.setenv("RESOURCEMANAGER_USER", "sre")
        monkeypatch.setenv("RESOURCEMANAGER_PASSWORD", "s3cret")
        result = once(cli, knox, options=trusted)
    assert (result.code, vcores(result.out)) == (0, 11)
    assert {request.path.rpartition("/")[0] for request in knox.requests} == {f"{knox.prefix}/v1/cluster"}
    assert "s3cret" not in result.out + result.err + caplog.text


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--resourcemanager", "rm1:8088", "--once"], "must look like"),
        (["--resourcemanager", "http://sre:s3cret@127.0.0.1:1", "--once"], "credentials come from the environment"),
        (["--listen", "9488"], "expected HOST:PORT"),
        (["--listen", "127.0.0.1:99999"], "expected HOST:PORT"),
        (["--listen", "127.0.0.1:0", "--once"], "either --listen or --once"),
    ],
)
def test_a_mistake_on_the_command_line_is_named(cli, manager, options, says):
    result = cli("export", "--resourcemanager", manager.url, *options)
    assert (result.code, result.out) == (2, "")
    assert says in result.err and "s3cret" not in result.err


def test_a_port_in_use_is_named(cli, manager):
    address = manager.url.removeprefix("http://")
    result = cli("export", "--resourcemanager", manager.url, "--listen", address)
    assert (result.code, result.err) == (2, f"--listen {address}: Address already in use\n")
