"""Renders a model's Markdown in a terminal without losing any text."""

import re
from collections import Counter
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown as blocks
from rich.console import Console, ConsoleOptions, RenderResult
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from planloom.cli.display.terminal import plain

# With HTML on, `List<int>` would vanish. With entities on, `&#x202e;` would come back as a control.
# An image's address and a line like `[1]: http://…` would not be shown either.
PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 60}).enable(["table", "strikethrough"])
PARSER.disable(["entity", "image", "reference"])
PARSER.normalizeLink = PARSER.normalizeLinkText = str  # type: ignore[method-assign, assignment]
# The terminal's own colours and no backgrounds, so that it reads on light and on dark.
THEME = Theme(
    {f"markdown.h{level}": "bold cyan" if level < 3 else "bold" for level in range(1, 7)}
    | {"markdown.code": "cyan", "markdown.table.header": "bold", "markdown.table.border": "bright_black"}
    | {"markdown.block_quote": "italic", "markdown.link": "none", "markdown.link_url": "underline"}
)
NARROWEST_COLUMN = 10
OPERAND = re.compile(r"[0-9A-Za-z)]$")
CELL_BORDER = re.compile(r"(?<!\\)\|")
CODE = re.compile(r"(`+)[^`]+\1")
ROW = re.compile(r"([>\s]*\|?)(.*?)(\|?)")


def markdown(text: str, console: Console, width: int, last_lines: int | None = None) -> list[Text]:
    """`last_lines` leaves out the blocks that end before them, which keeps a long stream cheap to redraw."""
    source = plain(text).split("\n")
    tokens = PARSER.parse("\n".join(source))
    if _fix_rows(source, tokens):
        tokens = PARSER.parse("\n".join(source))
    if last_lines:
        first = text.count("\n") - last_lines
        starts = (n for n, each in enumerate(tokens) if not each.level and each.map and each.map[1] > first)
        tokens = tokens[next(starts, 0) :]
    for token in tokens:
        _keep_as_written(token.children or [])
    # A link shows its address, since a terminal's hyperlink could hide where it leads.
    document = _Document("", hyperlinks=False)
    document.parsed = tokens
    with console.use_theme(THEME):
        rows = console.render_lines(document, console.options.update(width=width), pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows]
    written = "\n".join(source[tokens[0].map[0] if tokens and tokens[0].map else 0 :])
    if _loses_text(written, tokens, lines):
        lines = list(Text(written.rstrip()).wrap(console, width, overflow="fold"))
    for line in lines:
        line.rstrip()
    return lines[next((n for n, line in enumerate(lines) if line), 0) :]


def _fix_rows(source: list[str], tokens: list[Token]) -> bool:
    """Markdown drops a row's surplus cells. Here `|` in code is text, and the last cell takes the rest."""
    columns, fixed = 0, False
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        row = (
            token.type == "tr_open" and columns and token.map and ROW.fullmatch(source[token.map[0]].rstrip())
        )
        if row and token.map and len(CELL_BORDER.findall(row[2])) >= columns:
            cells = CELL_BORDER.split(CODE.sub(lambda code: CELL_BORDER.sub(r"\\|", code[0]), row[2]))
            cells[columns - 1 :] = ["\\|".join(cells[columns - 1 :])]
            source[token.map[0]], fixed = row[1] + "|".join(cells) + row[3], True
    return fixed


def _loses_text(written: str, tokens: list[Token], lines: list[Text]) -> bool:
    """Whether a letter or digit is not shown, as in a list too deep for the width."""
    marks = (token.info for token in tokens if token.type == "fence" or token.info == "1")  # 1. 1. 1.
    lost = Counter(written) - Counter("".join([*marks, *(line.plain for line in lines)]))
    return any(map(str.isalnum, lost))


def _keep_as_written(inline: list[Token]) -> None:
    """Line breaks stay, and the marks in `2*3*4` and `__init__.py` are not emphasis."""
    literal: list[bool] = []
    for index, token in enumerate(inline):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.tag in ("em", "strong"):
            if token.nesting > 0:
                after_operand = index > 0 and OPERAND.search(inline[index - 1].content)
                literal.append(token.markup == "__" or bool(after_operand))
            if literal[-1] if token.nesting > 0 else literal.pop():
                inline[index] = Token("text", "", 0, content=token.markup)


class _Heading(blocks.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(blocks.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(str(self.text).rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Table(blocks.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        names = [cell.content for cell in self.header.row.cells] if self.header and self.header.row else []
        rows = [[cell.content for cell in row.cells] for row in self.body.rows] if self.body else []
        needed = sum(
            min(max(cell.cell_len for cell in column) + 3, NARROWEST_COLUMN)
            for column in zip(names, *rows, strict=True)
        )
        if rows and needed > options.max_width:  # each row becomes a list
            for row in rows:
                yield from [Text()] * (row is not rows[0])
                for name, cell in zip(names, row, strict=True):
                    yield Text.assemble((f"{name}: ", "bold"), cell)
            return
        for table in super().__rich_console__(console, options):
            assert isinstance(table, Table)
            table.show_edge = False
            for column in table.columns:
                column.overflow = "fold"
            yield table


class _Document(blocks.Markdown):
    elements: ClassVar = blocks.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }
