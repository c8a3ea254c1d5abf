"""Stand-ins for the parts of a text that a parser would refuse or change."""

import re


class Hidden:
    """Swaps pieces of a text for names that a parser accepts anywhere, such as `hidden_string_0_`, and back."""

    def __init__(self, kind: str) -> None:
        self._prefix = f"hidden_{kind}_"
        self.pieces: list[str] = []
        self.pattern = rf"{self._prefix}(\d{{1,9}})_"

    def hide(self, piece: str) -> str:
        self.pieces.append(piece)
        return f"{self._prefix}{len(self.pieces) - 1}_"

    def restore(self, text: str) -> str:
        def piece(match: re.Match[str]) -> str:
            return self.pieces[int(match[1])] if int(match[1]) < len(self.pieces) else match[0]

        return re.sub(self.pattern, piece, text)
