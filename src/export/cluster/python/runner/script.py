"""Cuts a script into statements, since both engines take them one at a time."""

import re
from dataclasses import dataclass
from itertools import pairwise

COMMENT = r"--[^\r\n]*|/\*.*?\*/"
SPARK_STRING = r"""[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*\""""
FLINK_STRING = r"""'(?:[^']|'')*'|"(?:[^"]|"")*\""""
OTHER = r"`(?:[^`]|``)*`|[\w$]+|\S"

#: The start of a statement that is about one table, up to that table's name.
ABOUT_A_TABLE = re.compile(
    r"(CREATE (OR REPLACE )?(TEMP |TEMPORARY )?(TABLE|VIEW) (IF NOT EXISTS )?"
    r"|INSERT (INTO|OVERWRITE) (TABLE )?|ANALYZE TABLE )(SPARK_CATALOG \. )?(DEFAULT \. )?"
)


@dataclass
class Statement:
    script: str
    tokens: list[re.Match[str]]
    is_spark: bool

    @property
    def text(self) -> str:
        return self.script[self.tokens[0].start() : self.tokens[-1].end()]

    @property
    def words(self) -> list[str]:
        return [token[0].upper() for token in self.tokens]

    @property
    def table(self) -> str | None:
        """The table or view that it declares, fills or measures."""
        start = ABOUT_A_TABLE.match(" ".join(self.words))
        return start and self.fold(unquoted(self.tokens[start[0].count(" ")][0]))

    def fold(self, name: str) -> str:
        return name.lower() if self.is_spark else name

    def starts_with(self, word: str) -> bool:
        return self.tokens[0][0].upper() == word

    def setting(self) -> tuple[str, str]:
        """The key and the value of a SET."""
        if self.words[1:3] == ["TIME", "ZONE"]:
            return "spark.sql.session.timeZone", unquoted(self.tokens[-1][0])
        sign = next((token for token in self.tokens if token[0] == "="), self.tokens[-1])
        key, value = self.script[self.tokens[0].end() : sign.start()], self.script[sign.end() : self.tokens[-1].end()]
        return unquoted(key.strip()), unquoted(value.strip())

    def literal(self, text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace("'", "\\'") if self.is_spark else text.replace("'", "''")
        return f"'{escaped}'"

    def has_string(self, text: str) -> bool:
        return any(token[0] == self.literal(text) for token in self.tokens)

    def word_after(self, word: str) -> str:
        return next((unquoted(after) for before, after in pairwise(self.words) if before == word), "")

    def with_option(self, key: str, value: str) -> str:
        """The text of Spark's CREATE TABLE, with an option added unless it has one by that key."""
        words, option = self.words, f"{key} {self.literal(value)}"
        opening = next((at + 1 for at, pair in enumerate(pairwise(words)) if pair == ("OPTIONS", "(")), None)
        if opening is None:
            at = words.index("USING") + 1
            return self.replacing(at, at, f"{self.tokens[at][0]} OPTIONS ({option})")
        keys = (unquoted(word) for before, word in pairwise(words[opening:]) if before in ("(", ","))
        return self.text if key.upper() in keys else self.replacing(opening, opening, f"({option}, ")

    def replacing_string(self, old: str, new: str) -> str:
        position = [token[0] for token in self.tokens].index(self.literal(old))
        return self.replacing(position, position, self.literal(new))

    def replacing(self, first: int, last: int, text: str) -> str:
        """Its text, with `text` in place of the tokens from `first` to `last`."""
        before = self.script[self.tokens[0].start() : self.tokens[first].start()]
        return before + text + self.script[self.tokens[last].end() : self.tokens[-1].end()]


def unquoted(text: str) -> str:
    mark = text[:1]
    return text[1:-1].replace(mark * 2, mark) if len(text) > 1 and mark in "`'" else text


def split(script: str, is_spark: bool) -> list[Statement]:
    pattern = f"({COMMENT})|{SPARK_STRING if is_spark else FLINK_STRING}|{OTHER}"
    groups: list[list[re.Match[str]]] = [[]]
    for token in re.finditer(pattern, script, re.DOTALL):
        if token[0] == ";":
            groups.append([])
        elif token[1] is None:
            groups[-1].append(token)
    return [Statement(script, tokens, is_spark) for tokens in groups if tokens]
