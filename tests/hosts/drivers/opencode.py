from tests.hosts.apis import Call
from tests.hosts.drivers.base import MADE_UP_KEY, TerminalDriver


class OpenCode(TerminalDriver):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    program = "opencode-linux-x64/bin/opencode"
    busy_sign = "interrupt  "
    permission_sign = "Permission required"
    headless_option = "run"
    refusal_ends_turn = True

    def configure(self, folder):
        for feature in ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        self.env["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": MADE_UP_KEY},
            "models": {"scripted": {}},
        }
        settings = {
            "model": "scripted/scripted",
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "share": "disabled",
            "permission": {"bash": "ask" if self.asks_for_commands else "allow"},
        }
        self.write_at_home(".config/opencode/opencode.json", settings)

    def launch(self, folder, *options):
        self.configure(folder)
        self.open_terminal(folder, *(options or ["--prompt"]), "Begin.")

    def fork(self):
        self.submit("/fork")
        self.wait_to_see("Full session")
        self.tmux("send-keys", "Enter")
        self.wait_to_see("(fork #1)")

    def interrupt(self):
        self.tmux("send-keys", "Escape")
        self.wait_to_see("again to interrupt")
        super().interrupt()

    def ours(self, tool, /, **params):
        return Call(f"spectask_{tool}", params)

    def write(self, path):
        return Call("write", {"filePath": str(path), "content": "text\n"})

    def shell(self, line, **workdir):
        return Call("bash", {"command": line, "description": "A command", **workdir})

    def subagent(self, prompt):
        return Call("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})
