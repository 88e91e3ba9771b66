"""A model's Markdown, for a terminal."""

from markdown_it import MarkdownIt
from rich.markdown import Markdown

from planloom.cli.text import plain

# With HTML on, `List<int>` would vanish. With entities on, `&#x202e;` would come back as a control.
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("entity")


def markdown(text: str, last_lines: int | None = None) -> Markdown:
    """`last_lines` leaves out the blocks that end before them, which keeps a long stream cheap to redraw."""
    tokens = PARSER.parse(plain(text))
    if last_lines:
        first = text.count("\n") - last_lines
        blocks = (
            n for n, token in enumerate(tokens) if not token.level and token.map and token.map[1] > first
        )
        tokens = tokens[next(blocks, 0) :]
    # A link shows its address, since a terminal's hyperlink could hide where it leads.
    rendered = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    rendered.parsed = tokens
    return rendered
