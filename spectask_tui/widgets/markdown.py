"""Markdown for a review: nothing that the author wrote is hidden or made clickable."""

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.padding import Padding
from rich.text import Text


class LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class PlainCode(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(
            Text(str(self.text).rstrip(), "markdown.code_block", overflow="fold"), (0, 0, 0, 2)
        )


class Document(Markdown):
    elements = Markdown.elements | {
        "heading_open": LeftHeading,
        "fence": PlainCode,
        "code_block": PlainCode,
    }

    def __init__(self, source: str) -> None:
        super().__init__("", hyperlinks=False)
        # Rich drops HTML, so the person would approve a `<T>` or a comment without seeing it.
        parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
        self.parsed = parser.disable(["reference", "image"]).parse(source)
