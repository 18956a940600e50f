from datetime import datetime, timedelta

from tests.hosts.apis import Call
from tests.hosts.drivers.base import MADE_UP_KEY, TerminalDriver


class ClaudeCode(TerminalDriver):
    name = "claude"
    package = "@anthropic-ai/claude-code@2.1.358"
    program = "@anthropic-ai/claude-code-linux-x64/claude"
    busy_sign = "esc to interrupt"
    permission_sign = "Do you want"
    headless_option = "--print"
    own_options = ("--permission-mode", "default")
    subagent_prompts_parent = True

    def __init__(self, folder):
        super().__init__(folder)
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
        first_run = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [MADE_UP_KEY[-20:]]},
            "projects": {str(self.project.root): {"hasTrustDialogAccepted": True}},
        }
        self.write_at_home(".claude.json", first_run)

    def configure(self, folder):
        # Edits and commands are allowed, so that only spectask can be what stops them.
        allowed = ["Write"] if self.asks_for_commands else ["Write", "Bash"]
        self.write_at_home(".claude/settings.json", {"permissions": {"allow": allowed}})

    def launch(self, folder, *options):
        self.configure(folder)
        self.open_terminal(folder, "Begin.", *self.own_options, *options)

    def fork(self):
        self.submit("/branch")
        self.wait_to_see("Branched")

    def wake_later(self, agent):
        """At the start of a minute, which is as soon as the host can."""
        next_minute = datetime.now() + timedelta(seconds=70)
        schedule = {"cron": f"{next_minute.minute} * * * *", "recurring": False}
        agent.do(Call("CronCreate", {**schedule, "prompt": "Look “again”."}))
        agent.end_turn()

    def ours(self, tool, /, **params):
        return Call(f"mcp__spectask__{tool}", params)

    def write(self, path):
        return Call("Write", {"file_path": str(path), "content": "text\n"})

    def shell(self, line):
        return Call("Bash", {"command": line})

    def subagent(self, prompt):
        kind = "general-purpose"
        return Call("Agent", {"description": "Help", "prompt": prompt, "subagent_type": kind})
