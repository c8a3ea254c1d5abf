"""Terraform's `datadog_dashboard` and `datadog_powerpack`, in the shape that Datadog's API has."""

from allocgauge.lint.values import Object, descend, objects


def datadog_widgets(holder: Object) -> list[Object]:
    definitions = (
        definition
        for widget in objects(holder, "widget")
        for key in widget
        if str(key).endswith("_definition")
        for definition in objects(widget, key)
    )
    return [{"definition": each | _renamed(each)} for each in definitions]


def _renamed(definition: Object) -> Object:
    """A host map and a scatter plot have a request for each axis."""
    requests = (each for each in descend(definition.get("request")) if isinstance(each, dict))
    return {
        "widget": None,
        "widgets": datadog_widgets(definition),
        "requests": [_request(each) for each in requests if "q" in each or objects(each, "query")],
    }


def _request(request: Object) -> Object:
    queries = [
        inner | {"data_source": "metrics" if kind == "metric_query" else kind}
        for query in objects(request, "query")
        for kind in query
        for inner in objects(query, kind)
    ]
    formulas = [
        {"formula": each.get("formula_expression"), "alias": each.get("alias")} for each in objects(request, "formula")
    ]
    return {"q": request.get("q"), "queries": queries, "formulas": formulas}
