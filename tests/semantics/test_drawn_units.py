"""An amount of memory, times the size of the unit that a board draws it in, is the scheduler's own amount in bytes."""

from allocgauge.documents import Kind
from tests.support.datadog import keyed
from tests.support.datadog.pack import dashboard, shown, widgets
from tests.support.datadog.yarn import stock
from tests.support.grafana import interpolate
from tests.support.packs import documents
from tests.support.scrapes import yarn_scrape

# Grafana's ids for its binary units, and Datadog's names for the same.
BYTES_IN = {"bytes": 1, "mbytes": 2**20, "gbytes": 2**30, "byte": 1, "mebibyte": 2**20}
ROOT_A_HOLDS = 3 * 2**30


def test_in_grafana(prometheus):
    board = documents(Kind.GRAFANA_DASHBOARD)["allocgauge-yarn-queue"].body
    table = next(panel for panel in board["panels"] if panel["title"] == "Largest queues (leaf queues)")
    column = next(
        override for override in table["fieldConfig"]["overrides"] if override["matcher"]["options"] == "Value #A"
    )
    [unit] = (setting["value"] for setting in column["properties"] if setting["id"] == "unit")
    cells = prometheus.replay([yarn_scrape("over-guarantee")] * 5).by(interpolate(table["targets"][0]["expr"]), "queue")
    assert cells["root.a"] * BYTES_IN[unit] == ROOT_A_HOLDS


def test_in_datadog():
    board, table = dashboard("yarn"), ("Queues", "query_table", "Largest queues (top 20)")
    column = widgets(board)[table]["requests"][0]["formulas"][0]
    cells = keyed(shown(stock("over-guarantee"), board, table)[column["alias"]], "queue_name")
    assert cells["a"] * BYTES_IN[column["number_format"]["unit"]["unit_name"]] == ROOT_A_HOLDS
