import csv
import io
import json
import re
from html.parser import HTMLParser

import pytest

from scripts import demo
from tests.probe.pipelines import keeping
from tests.support.nomad import node
from tests.support.nomad_api import AS_FLOAT32, JOB, ApiView
from tests.support.packs import PACKS
from tests.support.scrapes import nomad_scrape, yarn_scrape

# The right figures are those of the schedulers' own APIs.
HEADLINES = {
    ("nomad", "burner"): [
        ("default/burner-exec", "2243.1 of 750 MHz = 299.1%; total_percent shows 99.9%"),
        ("node-a:4646", "800 of 4490 MHz = 17.8%; the plain ratio gives 8.9%"),
    ],
    ("nomad", "redeploy"): [("default/roll", "67.5 of 300 MHz = 22.5%; with dead tasks, the plain ratio gives 109.4%")],
    ("nomad", "steady"): [
        ("default/web", "183.5 of 500 MHz = 36.7%; with dead tasks, the plain ratio gives 33.5%"),
        ("team-b/web", "40.4 of 50 MHz = 80.8%; total_percent shows 1.8%"),
        ("default/oversub", "150 of 256 MiB = 58.6%; rss / reservation gives 234.4%"),
        ("default/pagecache", "10.1 of 128 MiB = 7.9%; usage, with the page cache, gives 38.9%"),
    ],
    ("builtin", "ha"): [
        ("root.a", "11 of 5 vcores = 220%; YARN shows 206.3%"),
        ("root.a", "3072 of 10921 MiB = 28.1%; Allocated / GuaranteedMB gives 30%"),
    ],
    ("jmx", "absolute"): [("root.b", "9 of 90 vcores = 10%; YARN shows 33.3%"), ("root.a", "withheld; YARN shows 20%")],
    ("builtin", "memory-only"): [("root.a", "withheld; Allocated / GuaranteedVCores gives 500%")],
    ("jmx-lowercase", "nested"): [("root.sci.etl", "= 200%; YARN shows"), ("root.sci.etl", "= 12.5%; Allocated / Max")],
    ("builtin", "reserved"): [("root.a", "9216 of 16384 MiB = 56.3%; Allocated / GuaranteedMB gives 6.3%")],
    ("builtin", "fair"): [("root.a", "9 of 4 vcores = 225%; Allocated / (Allocated + Available) gives 100%")],
    ("jmx", "labels"): [
        ("", "15 of 24 vcores = 62.5%; the root queue shows 100%"),
        ("root.a/gpu", "3 of 6 vcores = 50%"),
    ],
    ("builtin", "negative-idle"): [("root", "0 of 16 vcores = 0%; Allocated / GuaranteedVCores gives -12.5%")],
    ("builtin", "negative-hidden"): [("root.a", "5 of 8 vcores = 62.5%; Allocated / GuaranteedVCores gives 37.5%")],
    ("jmx", "phantom-pending"): [("", "0; the root queue shows 4")],
    ("builtin", "containers"): [
        ("container_1798203083077_0001_01_000001", "4 of 1 vcores = 399.6%; PCpuUsagePercent shows 99.3%"),
        ("nm1", "3.99 of 5 vcores = 79.8%"),
    ],
}
HOSTILE = ["</text></svg><script>alert(1)</script>", '=HYPERLINK("x","y")', "$\\frac{$ 作業", "a\x1b[2J\nb"]
NOMAD_ONLY = "yarn: {enabled: false}\n"


def rows(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)["rows"]


@pytest.mark.parametrize(("source", "capture"), HEADLINES)
@pytest.mark.matrix_except("nomad-*", "builtin-fair", "jmx-labels")
def test_headline_cases_with_their_arithmetic(cli, on, source, capture):
    scrape, config = (
        (nomad_scrape(capture), NOMAD_ONLY)
        if source == "nomad"
        else (yarn_scrape(capture, source), f"nomad: {{enabled: false}}\nyarn: {{prometheus: {{exporter: {source}}}}}")
    )
    listed = rows(cli("report", *on(scrape), "--format", "json", config=config))
    for subject, arithmetic in HEADLINES[source, capture]:
        assert arithmetic in "\n".join(
            row["arithmetic"] for row in listed if "/".join(row["subject"].values()) == subject
        )
    for row in listed:
        if row["right"] is None:
            assert row["note"]
            assert "allocgauge doctor" not in row["note"]
        elif row["of"]:
            assert 100 * row["used"] / row["of"] == pytest.approx(row["right"])


def test_clusters_that_the_config_does_not_name_have_rows_of_their_own(cli, on):
    options = on(node(cpu=9900, env="prod") + node(cpu=1000, env="staging"))
    rows = json.loads(cli("report", *options, "--format", "json", config="yarn: {enabled: false}").out)["rows"]
    cpu = {row["subject"]["cluster"]: row["right"] for row in rows if row["signal"] == "nomad.node.cpu.reserved"}
    assert cpu == {"prod": 99, "staging": 10}


def test_a_withheld_figure_comes_with_its_own_reason(cli, on):
    outcome = cli("report", *on(yarn_scrape("absolute")))
    marks = dict(re.findall(r"(of guarantee|of maximum) +root\.a +withheld.* (\[\d\])", outcome.out))
    assert f"{marks['of guarantee']} The queue's guarantee is 0, or it is used up" in outcome.out
    assert f"{marks['of maximum']} With absolute capacities" in outcome.out


def test_text_shows_the_top_and_the_other_formats_every_row_worst_first(cli, on):
    options = on(nomad_scrape("lab-two-namespaces"))
    listed = rows(cli("report", *options, "--format", "json", config=f"{NOMAD_ONLY}top: 2"))
    gaps = [abs(row["gap"]) for row in listed if row["gap"] is not None]
    assert gaps == pytest.approx(sorted(gaps, reverse=True), abs=1e-5)
    cpu = {
        tuple(row["subject"].values()): row["right"]
        for row in listed
        if row["signal"] == "nomad.cpu.of_reservation" and row["right"] is not None
    }
    figures = ApiView.recorded("lab-two-namespaces").figures().items()
    assert cpu == pytest.approx(
        {key: value for (*of, key), value in figures if of == ["nomad.cpu.of_reservation", JOB]}, **AS_FLOAT32
    )

    table = list(csv.DictReader(io.StringIO(cli("report", *options, "--format", "csv").out)))
    assert [(row["job"], row["arithmetic"]) for row in table] == [
        (row["subject"].get("job", ""), row["arithmetic"]) for row in listed
    ]
    text = cli("report", *options).out
    assert [line.rpartition("  ")[2] for line in text.splitlines()[2:4]] == [row["arithmetic"] for row in listed[:2]]
    close = sum(gap < 1 for gap in gaps)
    more = sum(row["right"] is not None for row in listed) - close - 2
    assert f"... and {more} more, and {close} rows with a gap under a point;" in text


def test_rows_whose_gap_is_under_a_point_are_folded_away_for_people(cli, on, tmp_path):
    # Each task uses 50% of its reservation.
    usual = {"apart": 49, "below": 49.01, "above": 50.5}
    scrape = [
        ({"__name__": f"nomad_client_allocs_cpu_{name}", "exported_job": job, "alloc_id": job}, value)
        for job, percent in usual.items()
        for name, value in (("total_ticks", 500), ("allocated", 1000), ("total_percent", percent))
    ]
    options = on(scrape)
    text = cli("report", *options, "--html", "page.html", config=NOMAD_ONLY).out
    shown, folded = (tmp_path / "page.html").read_text().partition("<body")[2].split("<details>")
    for form in (text, shown):
        assert set(re.findall("apart|below|above", form)) == {"apart"}
    assert "... and 2 rows with a gap under a point; --format csv lists every row" in text
    assert re.findall("2 rows|apart|below|above", folded) == ["2 rows", "below", "above"]
    assert [row["subject"]["job"] for row in rows(cli("report", *options, "--format", "json"))] == list(usual)
    assert len(cli("report", *options, "--format", "csv").out.splitlines()) == 1 + len(usual)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.texts.setdefault(self.tags[-1] if self.tags else "", []).append(data)


def test_names_stay_text_in_every_format(cli, on, tmp_path):
    tasks = keeping("nomad_client_allocs_.*", nomad_scrape("burner"))
    scrape = [
        (labels | {"exported_job": name, "instance": str(index)}, value)
        for index, name in enumerate(HOSTILE)
        for labels, value in tasks
    ]
    options = (*on(scrape), "--html", "page.html")
    assert {row["subject"].get("job") for row in rows(cli("report", *options, "--format", "json"))} >= set(HOSTILE)
    shown = [*HOSTILE[:3], "a\\x1b[2J\\nb"]
    assert all(name in cli("report", *options[:-2]).out for name in shown[2:])
    cells = {row["job"] for row in csv.DictReader(io.StringIO(cli("report", *options[:-2], "--format", "csv").out))}
    assert cells >= {shown[0], f"'{shown[1]}", *shown[2:]}

    page = Page(tmp_path / "page.html")
    assert "script" not in page.tags
    for name in shown:
        assert f"default / {name}" in page.texts["td"]
        assert any(text.endswith(name[-20:]) for text in page.texts["text"])


def test_a_config_that_does_not_fit_is_a_caution_on_the_page_too(cli, on, tmp_path):
    outcome = cli("report", *on(nomad_scrape("burner", honor_labels=True)), "--html", "page.html")
    assert "nomad.prometheus.job_label: job" in outcome.err
    assert "nomad.prometheus.job_label: job" in (tmp_path / "page.html").read_text()


def test_no_figures_is_not_a_clean_report(cli, on, tmp_path):
    outcome = cli("report", *on([]), "--html", "page.html")
    assert (outcome.code, outcome.out) == (1, "")
    assert "allocgauge doctor" in outcome.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("pack", PACKS, ids=lambda pack: pack.name)
def test_every_usual_figure_that_a_signal_names_is_reported(pack):
    compared = {one.signal.instead_of for one in pack.diagnosis.comparisons if not all(u.figure for u in one.usual)}
    assert {signal.instead_of for signal in pack.signals} - {None} == compared


@pytest.mark.matrix
def test_the_demo_makes_a_page_with_charts_that_loads_nothing(tmp_path, capfd, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath / "generator"))
    demo.main(tmp_path / "demo.html")
    printed = capfd.readouterr()
    assert "11 of 5 vcores = 220%; YARN shows 206.3%" in printed.out
    assert "caution" not in printed.err
    page = Page(tmp_path / "demo.html")
    assert page.tags.count("svg") == 2
    assert {"11 of 5 vcores = 220%", "2243.1 of 750 MHz = 299.1%"} <= set(page.texts["text"])
    assert page.links == []
    right, usual = re.findall(r'd="M([\d.]+) 0 H([\d.]+) ', (tmp_path / "demo.html").read_text())[:2]
    lengths = [float(end) - float(start) for start, end in (right, usual)]
    assert lengths[0] / lengths[1] == pytest.approx(299.1 / 99.9, rel=0.01)
