"""The names of clusters that the config does not name."""

from collections import defaultdict

from allocgauge.model.discovery import Labels

_Pairs = tuple[tuple[str, str], ...]


class ClusterNames:
    """A cluster is called by the values of the usual labels, such as `prod/eu`.

    A target that gains or loses such a label stays in its cluster, and so does a task whose `meta` adds one.
    The labels that are met first give the name, so newer series must be asked about before older ones.
    """

    def __init__(self) -> None:
        self._of_target: dict[str, dict[_Pairs, _Pairs]] = defaultdict(dict)
        self._usual: dict[_Pairs, _Pairs] = {}

    def of(self, target: str, labels: Labels, cluster_labels: tuple[str, ...]) -> str:
        pairs = tuple((label, labels[label]) for label in cluster_labels if label in labels)
        known = self._of_target[target]
        if pairs not in known:
            related = {name for other, name in known.items() if {*pairs} < {*other} or {*other} < {*pairs}}
            # A target that was gone before the label came follows the targets that stayed.
            known[pairs] = related.pop() if len(related) == 1 else self._usual.get(pairs, pairs)
            self._usual.setdefault(pairs, known[pairs])
        return "/".join(value for _, value in known[pairs])
