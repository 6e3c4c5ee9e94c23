"""A prompt in which `{column}` stands for a row's cell."""

import re

from app.tables.table import Row, TableError

# Braces around quoted text are an example of JSON, which prompts often have, and stay as they are.
_COLUMN = r"\{\s*([^\s{}\"'][^{}\"\n]*?)\s*\}"
_PLAIN = re.compile(_COLUMN)
_WITH_DOUBLED_BRACES = re.compile(r"\{\{|\}\}|" + _COLUMN)


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        # `{{` and `}}` stand for one brace. With no `{{`, a `}}` is the end of nested JSON.
        self._pattern = _WITH_DOUBLED_BRACES if "{{" in text else _PLAIN
        self.columns = list(dict.fromkeys(filter(None, self._pattern.findall(text))))
        if not self.columns:
            raise TableError(
                "the prompt names no column, so every row would get the same one. "
                'Put a column\'s name in single braces, as in "Is this spam? {text}"'
            )

    def fill(self, row: Row) -> str:
        """Braces inside a cell stay as they are."""
        return self._pattern.sub(lambda found: row.text(found[1]) if found[1] else found[0][0], self.text)

    def is_blank(self, row: Row) -> bool:
        """Every cell that the prompt uses is empty, so there is nothing to ask about."""
        return not any(map(row.text, self.columns))
