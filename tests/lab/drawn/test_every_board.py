"""What holds for every panel."""

import re

import pytest

from tests.support.packs import pack_named
from tests.support.scrapes import nomad_scrape, yarn_scrape

CAPTURES = {"nomad": (nomad_scrape, "steady", "lab-oom-and-restarts"), "yarn": (yarn_scrape, "labels", "containers")}
each_pack = pytest.mark.parametrize("pack", CAPTURES)


def panels(board, pack):
    return [panel for declared in pack_named(pack).boards for panel in board(declared.key).panels]


@each_pack
def test_with_no_telemetry_nothing_is_green_and_each_panel_says_so(replayed, pack):
    for panel in panels(replayed(pack, [[]] * 3), pack):
        if panel["type"] == "stat":
            assert [(stat["text"][:2], stat["colour"]) for stat in panel["stats"]] == [("No", "text")], panel["title"]
        else:
            assert re.fullmatch(r"(\S+ ){2,}\S+\.", panel["empty"]), panel["title"]


@each_pack
def test_on_two_clusters_each_name_is_readable_and_each_link_is_whole(replayed, pack):
    scrape, *names = CAPTURES[pack]
    series = [series for name in names for series in scrape(name, site=name)]
    shown = panels(replayed(pack, [series] * 6, **{pack: {"prometheus": {"cluster_label": "site"}}}), pack)
    assert sum("empty" not in panel for panel in shown) > 0.7 * len(shown)  # most fault tables are empty
    for panel in shown:
        legends = [line["name"] for line in panel.get("lines", [])]
        assert len(set(legends)) == len(legends), panel["title"]
        assert all(legend.startswith(tuple(names)) and not re.search(r"\w{8}-\w{4}-", legend) for legend in legends)
        assert len(panel.get("stats", [None])) == 1
        for row in panel.get("rows", []):
            assert row["Cluster"]["text"] in names
            assert not {"row", "Time", "Value"} & {header.split(" #")[0] for header in row}, panel["title"]
        for cell in (*panel.get("stats", []), *(cell for row in panel.get("rows", []) for cell in row.values())):
            assert cell["text"] and "NaN" not in cell["text"], panel["title"]
            assert not [link for link in cell["links"] if re.search(r"\$\{|=&|undefined", link)], panel["title"]


def test_what_grafana_would_skip_in_silence_fails_here(replayed):
    def misspelt(board):
        table = next(panel for panel in board["panels"] if panel["type"] == "table")
        return board | {"panels": [table | {"transformations": [{"id": "marge", "options": {}}]}]}

    with pytest.raises(AssertionError, match="would skip marge"):
        replayed("nomad", [[]])("fleet", misspelt)
