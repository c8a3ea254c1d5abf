"""Stand-ins for the parts of a text that a parser would refuse or change."""

import re


class Hidden:
    """Pieces that were taken out, each for a name that a parser accepts anywhere."""

    def __init__(self, kind: str) -> None:
        self._prefix = f"hidden_{kind}_"
        self.pieces: list[str] = []
        self.pattern = rf"{self._prefix}(\d{{1,9}})_"

    def hide(self, piece: str) -> str:
        self.pieces.append(piece)
        return f"{self._prefix}{len(self.pieces) - 1}_"

    def restore(self, text: str) -> str:
        def piece(found: re.Match[str]) -> str:
            return self.pieces[int(found[1])] if int(found[1]) < len(self.pieces) else found[0]

        return re.sub(self.pattern, piece, text)
