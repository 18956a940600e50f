"""Every key, declared once. Bindings, footer, palette, help and docs/keys.md derive from this."""

from typing import NamedTuple

from textual.binding import Binding

from spectask_core.supervision.actions.catalog import ACTIONS


class Key(NamedTuple):
    shown: str
    label: str
    help: str
    actions: dict[str, str]  # by Textual's names of the keys; see `MainScreen.action_route`
    writes: bool = False  # read-only mode removes it

    @property
    def main_action(self) -> str:
        """The action that the palette and a click in the footer run: of a pair, the forward one."""
        return list(self.actions.values())[-1]

    def bindings(self) -> list[Binding]:
        """Returns the bindings for a widget or dialog that implements the actions itself."""
        return [Binding(names, action, priority=True) for names, action in self.actions.items()]


NEW_LINE = Key("Ctrl+J", "new line", "start a new line in the comment", {"ctrl+j": "new_line"})
OWN_EDITOR = Key(
    "Ctrl+G", "$EDITOR", "write the comment in $VISUAL or $EDITOR", {"ctrl+g": "own_editor"}
)
SOURCE = Key(
    "Ctrl+R", "source", "show the source of the documents, or go back", {"ctrl+r": "toggle_source"}
)
IN_DIALOGS = [
    Key("Enter", "", "confirm", {}),
    Key("Esc", "", "back out; the comment is kept for the next action on that item", {}),
    NEW_LINE,
    OWN_EDITOR,
    SOURCE,
]
WHOLE = Key(
    "w",
    "whole",
    "show the whole change, or what is new since your last review",
    {"w": "toggle_whole"},
)
IN_REVIEW = [  # see `Review.action_route`
    Key("Tab", "", "go from the comment to the lines, then to the list of files", {}),
    Key("↓ ↑ j k", "", "move", {"down,j": "panes.move(1)", "up,k": "panes.move(-1)"}),
    Key("PgUp PgDn", "", "move by a page, and on into the next file; also from the comment", {}),
    Key(
        "Home End",
        "",
        "go to the first or last line",
        {"home,g": "panes.move(-1000000)", "end,G": "panes.move(1000000)"},
    ),
    Key(
        "[ ] ← →",
        "",
        "go to the previous or next file",
        {
            "left_square_bracket,left,h": "panes.next_file(-1)",
            "right_square_bracket,right,l": "panes.next_file(1)",
        },
    ),
    Key(
        "n N",
        "",
        "go to the next or previous change; after a search, match",
        {"n": "jumps.next(1)", "N": "jumps.next(-1)"},
    ),
    Key(
        "{ }",
        "",
        "go to the previous or next comment or finding",
        {
            "left_curly_bracket": "jumps.next_comment(-1)",
            "right_curly_bracket": "jumps.next_comment(1)",
        },
    ),
    Key(
        "/",
        "",
        "search every file; a capital letter makes the case count",
        {"slash": "jumps.search"},
    ),
    Key(
        "Space", "", "mark the file as seen and go on, or unmark it", {"space": "panes.toggle_seen"}
    ),
    Key("z", "", "unfold all unchanged lines, or fold them again", {"z": "panes.unfold"}),
    WHOLE,
    Key("W", "", "hide changes of white space alone, or show them", {"W": "toggle_space"}),
    Key("s", "", "show old and new side by side, or in one column", {"s": "toggle_sides"}),
    Key(
        "< >",
        "",
        "go to the previous or next turn, with its prompt and closing message",
        {"less_than_sign": "step_turn(-1)", "greater_than_sign": "step_turn(1)"},
    ),
    Key(SOURCE.shown, "", "show a document's numbered source, or render it", {}),
    Key("v", "", "start or end a selection of lines", {"v": "commenting.select"}),
    Key(
        "c Enter",
        "",
        "comment on the line or selection; edit a comment; unfold",
        {"c": "commenting.comment"},
    ),
    Key("x", "", "delete the comment; dismiss the finding", {"x,delete": "delete"}),
    Key("P", "", "have a second model read the change", {"P": "second_reader"}),
    Key("y", "", "adopt the finding as a comment of yours", {"y": "finishing.adopt"}),
    Key("e", "", "edit the file at this line, in $VISUAL or $EDITOR", {"e": "finishing.edit"}),
    Key("!", "", "open a shell in the work's tree", {"exclamation_mark": "finishing.shell"}),
    Key(
        "d",
        "",
        "drop the hunk or the selection; in the list of files, the file",
        {"d": "finishing.drop"},
    ),
    Key("U", "", "bring back what you have dropped", {"U": "finishing.undo"}),
    Key("a", "", "approve, with Enter; verify a run that needs it", {"a": "decide('approve')"}),
    Key("L", "", "approve and land, with Enter", {"L": "approve_and_land"}),
    Key("r", "", "send back, with Enter; reopen completed work", {"r,o": "decide('reject')"}),
    Key("m", "", "send the comments as a message, with Enter", {"m": "decide('note')"}),
    Key("R", "", "read the work and its change again", {"R": "refresh"}),
    Key("?", "", "show these keys", {"question_mark": "help"}),
    Key("Esc q", "", "leave it for later; the draft is kept", {"q": "back"}),
]

GROUPS: dict[str, list[Key]] = {
    "Decide": [
        *(
            Key(
                each.key,
                each.label.lower(),
                each.summary,
                {each.key: f"act('{each.name}')"},
                writes=True,
            )
            for each in ACTIONS.values()
        ),
        Key(
            "-",
            "dismiss",
            "hide an item of the inbox until it changes, or bring it back",
            {"minus": "dismiss_row"},
        ),
        Key("Z", "snooze", "hide an item of the inbox for a while", {"Z": "snooze"}),
        Key(
            "Space",
            "mark",
            "mark an item, to act on several at once",
            {"space": "mark"},
            writes=True,
        ),
    ],
    "Hand out": [
        Key("+", "new task", "write a new task", {"plus": "new_task"}, writes=True),
        Key(
            "H",
            "hand out",
            "start or resume an agent on the work, queue it, or give it to an idle one",
            {"H": "hand_out"},
            writes=True,
        ),
        Key(
            "W",
            "resume all",
            "resume every lost agent that had work left to do",
            {"W": "resume_all"},
            writes=True,
        ),
    ],
    "Move": [
        Key("n", "next", "go to the next item that needs you", {"n": "next_inbox_item(1)"}),
        Key(
            "N", "previous", "go to the previous item that needs you", {"N": "next_inbox_item(-1)"}
        ),
        Key(
            ".",
            "new",
            "go to the next item that has changed since you looked (•)",
            {"full_stop": "next_news"},
        ),
        Key(
            ">",
            "all seen",
            "mark every change as seen",
            {"greater_than_sign": "see_all"},
        ),
        Key("↓ ↑ j k", "", "move or scroll", {"down,j": "move(1)", "up,k": "move(-1)"}),
        Key(
            "← → h l",
            "",
            "fold and unfold; follow an edge; change the document",
            {"left,h": "shift(-1)", "right,l": "shift(1)"},
        ),
        Key("PgUp PgDn", "", "move by a page", {"pageup": "page(-1)", "pagedown": "page(1)"}),
        Key(
            "Home End",
            "",
            "go to the first or last row",
            {"home": "move(-1000000)", "end,G": "move(1000000)"},
        ),
        Key(
            "J K",
            "",
            "scroll the details from any pane",
            {"J": "details.scroll_page(3)", "K": "details.scroll_page(-3)"},
        ),
        Key(
            "Tab",
            "",
            "go to the next pane (Shift+Tab: back)",
            {"tab": "panes.cycle(1)", "shift+tab": "panes.cycle(-1)"},
        ),
        Key(
            "1 2 3 4",
            "",
            "go to Needs you, Tasks, the details or Events",
            {str(n + 1): f"panes.enter({n})" for n in range(4)},
        ),
        Key(
            "Enter",
            "",
            "go deeper: open a group, enter the details, go to an event's item",
            {"enter": "open"},
        ),
        Key("O", "go to agent", "go to the agent's tmux pane, or say where it runs", {"O": "jump"}),
        Key(
            "Esc", "", "back out: of the filter, the marks, a zoom, the details", {"escape": "back"}
        ),
    ],
    "Look": [
        Key(
            "[ ]",
            "tabs",
            "change the tab",
            {
                "left_square_bracket": "details.next_tab(-1)",
                "right_square_bracket": "details.next_tab(1)",
            },
        ),
        Key(
            "d",
            "documents",
            "read the documents, one after another",
            {"d": "details.next_document(1)"},
        ),
        Key(
            "D",
            "review",
            "read the change and the documents, and comment on lines",
            {"D": "review"},
        ),
        Key(
            "P",
            "second reader",
            "have a second model read the change",
            {"P": "second_reader"},
            writes=True,
        ),
        SOURCE,
        Key(
            "!",
            "shell",
            "open a shell in the work's tree",
            {"exclamation_mark": "shell"},
            writes=True,
        ),
        Key("e", "edit", "open the document in $VISUAL or $EDITOR", {"e": "edit"}, writes=True),
        Key(
            "g", "graph", "enter the graph; there, switch between boxes and compact", {"g": "graph"}
        ),
        Key("z", "zoom", "give the focused pane the whole screen", {"z": "panes.zoom"}),
        Key(
            "/",
            "filter",
            "filter by text and status:NAME; in Events, filter those",
            {"slash": "filter"},
        ),
        Key(
            "f",
            "follow",
            "pause the events, or follow them again",
            {"f": "events.toggle_following"},
        ),
        Key(
            "w",
            "whose",
            "show the events of the selection, or of everything",
            {"w": "events.toggle_scope"},
        ),
        Key(
            "E",
            "every event",
            "show the bookkeeping among the events too, or hide it",
            {"E": "events.toggle_routine"},
        ),
        Key("y", "copy", "copy the target, or the prompt that resumes an agent", {"y": "copy"}),
        Key("M", "mermaid", "copy the graph as Mermaid", {"M": "copy_mermaid"}),
    ],
    "Console": [
        Key("T", "theme", "switch between dark and light", {"T": "app.switch_theme"}),
        Key(
            "b",
            "bell",
            "turn the bell, notifications and window title off or on",
            {"b": "app.switch_alerts"},
        ),
        Key("R", "reload", "read every file again", {"R": "app.reload"}),
        Key("Ctrl+P :", "", "open the command palette", {"ctrl+p,colon": "palette"}),
        Key("?", "help", "show the keys", {"question_mark": "help"}),
        Key("q", "quit", "quit (so does Ctrl+C)", {"q": "app.quit"}),
    ],
}
KEYS = {key.shown: key for keys in GROUPS.values() for key in keys}


def bindings() -> list[Binding]:
    """Returns the main screen's bindings.

    They have priority, so each key is handled before the next is read, and text typed ahead reaches
    its dialog.
    """
    return [
        Binding(names, f"route({action!r})", priority=True)
        for key in KEYS.values()
        for names, action in key.actions.items()
    ]
