"""The floor for the console: Textual, one label, one watched file."""

import sys
from pathlib import Path

import watchfiles
import yaml
from textual.app import App
from textual.widgets import Footer, Label


class Least(App):
    def compose(self):
        return [Label(markup=False), Footer()]

    async def show_title(self):
        file = Path(sys.argv[1])
        changes = watchfiles.awatch(file.parent, step=10)
        while True:
            self.query_one(Label).update(yaml.load(file.read_text(), yaml.CSafeLoader)["title"])
            await anext(changes)

    def on_mount(self):
        self.run_worker(self.show_title())


Least().run()
