"""From the REST API's replies to a page of metrics."""
