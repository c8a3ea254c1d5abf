"""How the three commands treat credentials, and servers that misbehave."""

from base64 import b64encode
from threading import Event

import pytest
import urllib3

from allocgauge.backends.prometheus import api as prometheus_api
from allocgauge.remote import http
from tests.support.doctor import verdicts
from tests.support.fake_http import HANG_UP, FakeServer, Reply
from tests.support.processes import free_port
from tests.support.scrapes import nomad_scrape

COMMANDS = ["init", "doctor", "report"]
ONE_SERIES = {"resultType": "vector", "result": [{"metric": {}, "value": [1, "1"]}]}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(http, "sleep", lambda seconds: None)


@pytest.fixture
def gateway(prometheus):
    """Lets only POSTed instant queries through to the real Prometheus, under a path as Mimir has one."""

    def forward(request):
        reply = urllib3.request("POST", f"{prometheus.url}/api/v1/query", fields=request.body)
        return Reply(reply.status, reply.data)

    with FakeServer(prefix="/prometheus") as server:
        server.routes.append(("POST", "/api/v1/query", forward))
        yield server


@pytest.mark.parametrize(
    ("environment", "headers"),
    [
        ({"TOKEN": "made-up-token\n"}, {"Authorization": "Bearer made-up-token", "X-Scope-OrgID": None}),
        ({"USER": "sre", "PASSWORD": "p:w", "TOKEN": ""}, {"Authorization": f"Basic {b64encode(b'sre:p:w').decode()}"}),
        ({"TENANT": "team-a"}, {"X-Scope-OrgID": "team-a", "THANOS-TENANT": "team-a", "Authorization": None}),
    ],
)
def test_only_the_query_api_is_used_with_the_credentials_of_the_environment(
    cli, on, gateway, monkeypatch, environment, headers
):
    for name, value in environment.items():
        monkeypatch.setenv(f"PROMETHEUS_{name}", value)
    assert cli("doctor", *on(nomad_scrape("burner")), "--prometheus", f"{gateway.url}/").code == 0
    assert all({name: request.headers[name] for name in headers} == headers for request in gateway.requests)


@pytest.mark.parametrize("names", [["TOKEN"], ["USER", "PASSWORD"]])
def test_a_refusal_says_what_to_set_and_shows_no_secret(cli, gateway, monkeypatch, names):
    for name in names:
        monkeypatch.setenv(f"PROMETHEUS_{name}", "made-up-secret")
    gateway.intercept = lambda request, _: Reply(401, {"error": f"not <{request.headers['Authorization']}>"})
    outcome = cli("doctor", "--prometheus", gateway.url)
    assert outcome.code == 3
    assert " ***>" in outcome.err
    assert "PROMETHEUS_TOKEN" in outcome.err


@pytest.mark.parametrize(
    ("names", "named"), [(["USER"], "PASSWORD"), (["PASSWORD"], "USER"), (["TOKEN", "USER"], "TOKEN")]
)
def test_half_or_two_sets_of_credentials(cli, gateway, monkeypatch, names, named):
    for name in names:
        monkeypatch.setenv(f"PROMETHEUS_{name}", "made-up")
    outcome = cli("doctor", "--prometheus", gateway.url)
    assert (outcome.code, gateway.requests) == (2, [])
    assert f"PROMETHEUS_{named}" in outcome.err


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unreachable_server(cli, tmp_path, command):
    outcome = cli(command, "--prometheus", f"http://127.0.0.1:{free_port()}")
    assert (outcome.code, outcome.out, list(tmp_path.iterdir())) == (3, "", [])
    assert "cannot connect" in outcome.err


def test_a_server_that_accepts_and_never_answers_is_asked_once(cli, gateway, monkeypatch):
    monkeypatch.setattr(prometheus_api, "GREETING_SECONDS", 0.5)
    released = Event()
    gateway.intercept = lambda *_: released.wait(30) and HANG_UP
    outcome = cli("doctor", "--prometheus", gateway.url)
    released.set()
    assert outcome.code == 3
    assert "no complete answer in 0.5 s" in outcome.err
    assert len(gateway.requests) <= 1


BAD_REPLIES = {
    "empty": (b"", "not JSON"),
    "cut off": (b'{"status":"success","data":{"resultType":"vec', "not JSON"),
    "a login page": (b"<html>", "an HTML page"),
    "deeply nested": (b"[" * 200_000, "not JSON"),
    "50 MB of something else": (b'{"log":"' + b"x" * 50_000_000 + b'"}', "does not answer as Prometheus's API does"),
    "no data": ({"status": "success"}, "does not answer as Prometheus's API does"),
    "null": (b"null", "does not answer as Prometheus's API does"),
    "no result": ({"data": {"result": []}}, "empty reply"),
    "no number": ({"data": {"result": [{"metric": {}, "value": [1, "many"]}]}}, "'many' for a number"),
    "partial, as Thanos says it": (
        {"data": ONE_SERIES, "warnings": ["store b is down"]},
        "partial reply (store b is down)",
    ),
    "partial, as VictoriaMetrics says it": ({"data": ONE_SERIES, "isPartial": True}, "partial reply"),
}


@pytest.mark.parametrize("case", BAD_REPLIES)
def test_a_bad_reply_is_one_clear_line(cli, gateway, case):
    body, words = BAD_REPLIES[case]
    gateway.intercept = lambda *_: Reply(200, body)
    outcome = cli("doctor", "--prometheus", gateway.url)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (3, "", 1)
    assert words in outcome.err


@pytest.mark.parametrize("command", COMMANDS)
def test_a_reply_that_turns_partial_midway_leaves_no_result(cli, on, gateway, tmp_path, command):
    partial = Reply(200, {"data": ONE_SERIES, "isPartial": True})
    gateway.intercept = lambda _, answer: answer() if len(gateway.requests) < 12 else partial
    outcome = cli(command, *on(nomad_scrape("burner")), "--prometheus", gateway.url)
    assert (outcome.code, outcome.out, list(tmp_path.iterdir())) == (3, "", [])
    assert "partial reply" in outcome.err


@pytest.mark.parametrize(
    ("warning", "code"),
    [
        (b"PromQL info: might not be a counter", 0),
        (b"remote query warning (eu:10901): remote query warning ([::1]:10901): PromQL info: not a counter", 0),
        (b"remote query warning (eu:10901): receive series from store (a): PromQL engine is down", 3),
    ],
    ids=["remark", "remark through Thanos", "lost store through Thanos"],
)
def test_only_a_remark_on_the_query_is_no_partial_reply(cli, on, gateway, warning, code):
    def warn(request, answer):
        if request.method == "GET":
            return answer()
        return Reply(200, answer().body.replace(b"{", b'{"warnings":["%s"],' % warning, 1))

    gateway.intercept = warn
    assert cli("doctor", *on(nomad_scrape("burner")), "--prometheus", gateway.url).code == code


def test_a_refused_signal_is_a_fault_of_its_own(cli, on, gateway):
    refusal = Reply(422, {"status": "error", "error": "would load too many samples"})
    gateway.intercept = lambda request, answer: refusal if "rate(" in request.body.get("query", "") else answer()
    outcome = cli("doctor", *on(nomad_scrape("burner")), "--prometheus", gateway.url)
    assert outcome.code == 1
    assert [signal for signal, state in verdicts(outcome).items() if state == "FAULT"] == ["nomad.cpu.throttled"]
    assert "would load too many samples" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["doctor"], "either --prometheus URL or --datadog"),
        (["report", "--datadog", "--prometheus", "http://127.0.0.1:1"], "either --prometheus URL or --datadog"),
        (["doctor", "--prometheus", "http://sre:pw@127.0.0.1:1"], "credentials come from the environment"),
        (["report", "--prometheus", "http://127.0.0.1:1", "--at", "yesterday"], "--at 'yesterday': expected"),
        (["report", "--prometheus", "http://127.0.0.1:1", "--at", "9" * 30], "expected a time"),
        (["doctor", "--datadog"], "DD_API_KEY is not set"),
    ],
)
def test_usage(cli, arguments, words):
    outcome = cli(*arguments)
    assert outcome.code == 2
    assert words in outcome.err


@pytest.mark.parametrize(
    "time", ["2020-09-14T00:00:30Z", "2020-09-14 00:00:30", "2020-09-14T02:00:30+02:00", "1600041630"]
)
def test_a_time_in_any_form(cli, gateway, time):
    cli("init", "--prometheus", gateway.url, "--at", time)
    assert {float(request.body["time"]) for request in gateway.requests if request.method == "POST"} == {1_600_041_630}
