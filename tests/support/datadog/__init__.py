"""A model of Datadog's backend: it reads query text and follows the documented order of evaluation.

    account = Account().dogstatsd(datagrams, env="prod")
    account.value("sum:a{*} / sum:b{*}")        # also .by, .query, .timeseries, .widget, .monitor and .status
    account.api_query(text, start, end)         # the body of GET /api/v1/query

It raises Invalid for what Datadog documents as an error, and Unverified for what its documentation leaves open.

Only a real account can settle these:

- How long a formula may be, and that `top()` takes any count. Datadog lists 5, 10, 15, 20, 25, 50 and 100.
- That an ungrouped operand applies to every group, that N/A groups match each other, and that a table reduces each
  query before the formula.
- A monitor's bucket size, how empty its window may be, and when groups merged by `notify_by` recover.
- That monitors take `TAG:*`, `!TAG:*` and `NOT (a AND b)`.
- Whether a monitor of silence reports no data after its query has been changed to one that never had any.
- That a zero-width space disarms `{{` and `@` in a message.
- That Datadog stores 3.4e38, Hadoop's mark for a container with no sample.
- Whether `.weighted()` acts on DogStatsD gauges, and `moving_rollup()` and `median_5()` on a ratio.
"""

from tests.support.datadog.account import START, Account, keyed
from tests.support.datadog.syntax import Invalid, Unverified, normalise

__all__ = ["START", "Account", "Invalid", "Unverified", "keyed", "normalise"]
