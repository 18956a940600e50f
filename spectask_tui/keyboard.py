"""Handles keys that have no binding: types them as text, or says that they do nothing."""

from textual.events import Key, Paste
from textual.screen import Screen

NOT_UTF8 = "\N{REPLACEMENT CHARACTER}"  # what such a byte is decoded to
NOT_UTF8_WORDS = "Your terminal sent bytes that are not UTF-8. Set its encoding to UTF-8."


class TakesText:
    """A widget that is given text as soon as it is read, or a screen that is given a paste.

    Through its own queue, text would be overtaken by the keys typed behind it.
    """

    def take_text(self, text: str) -> None:
        raise NotImplementedError


def give_text(screen: Screen[object], text: str, *, is_paste: bool) -> bool:
    """Gives text to the focused widget, or a paste to the screen. Returns whether one took it."""
    if isinstance(screen.focused, TakesText):
        screen.focused.take_text(text)
    elif is_paste and isinstance(screen, TakesText):
        screen.take_text(text)
    else:
        return False
    return True


def text_of(event: Key | Paste) -> str:
    if isinstance(event, Paste):
        return event.text
    character = event.character or ""
    # Not `is_printable`, which refuses the wide space and the joiners that some scripts need.
    is_text = character >= " " and character != "\x7f" and not event.key.startswith("alt+")
    return character if is_text else ""


def unbound_words(event: Key) -> str:
    """Returns the message for a key that does nothing."""
    character = text_of(event).strip()
    if character == NOT_UTF8:
        return NOT_UTF8_WORDS
    name = f"“{character}”" if character else event.key.title()
    if character.isalpha() and not character.isascii():
        return f"{name} does nothing here. The keys are Latin letters: switch your keyboard layout."
    return f"{name} does nothing here."
