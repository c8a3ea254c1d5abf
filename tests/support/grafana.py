"""The queries of a Grafana dashboard, as Grafana would send them. A model of its interpolation, not Grafana itself."""

import re


def interpolate(query, **chosen):
    """Variables that are not given are on All."""

    def value(found):
        name = found[1]
        if name.startswith("__"):
            return {"__range": "10m", "__interval": "30s"}[name]
        if name not in chosen:
            return ".*"
        escaped = chosen[name].replace("\\", "\\\\\\\\").replace('"', '\\"')
        return re.sub(r"[$^*{}\[\]+?.()|]", r"\\\\\g<0>", escaped)

    return re.sub(r"\$([A-Za-z_]\w*)", value, query)


def panels(board):
    """Those in collapsed rows too, and not the rows themselves."""
    return [panel for top in board["panels"] for panel in top.get("panels", [top])]


def plain_title(panel):
    return re.sub(r" \((top |leaf queues|all of them).*", "", panel["title"])


def panel_queries(board):
    return [(panel, target) for panel in panels(board) for target in panel.get("targets", [])]


def variable_queries(board):
    """[(variable, PromQL)]. For label_values, that is the selector."""
    queries = [variable for variable in board["templating"]["list"] if variable["type"] == "query"]
    return [(variable, re.fullmatch(r"\w+\((.*?)(, \w+)?\)", variable["query"])[1]) for variable in queries]


def listed_label(variable):
    found = re.fullmatch(r"label_values\(.*, (\w+)\)", variable["query"])
    return found and found[1]


def options(replay, variable, query, **chosen):
    """What a variable offers: its regular expression, applied to each label value or printed series."""
    label = listed_label(variable)
    results = [
        labels[label] if label else "{" + ", ".join(f'{name}="{text}"' for name, text in labels.items()) + "} 1 0"
        for labels, _ in replay.query(interpolate(query, **chosen))
    ]
    return sorted({found[1] for line in results if (found := re.search(variable["regex"][1:-1] or "(.*)", line))})
