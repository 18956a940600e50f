"""The commit is the one that the person would have made by hand."""

import subprocess

import pytest

from spectask_core.wording import version_in
from tests.shop import numbered

GIT = version_in(
    subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout
)
with_hooks_in_config = pytest.mark.skipif(GIT < (2, 54), reason="git is older than 2.54")


def message(shop):
    return shop.git("log", "-1", "--format=%B").strip()


def test_hooks_see_the_branch_the_settings_and_the_tools(shop, tmp_path):
    shop.git("switch", "-qc", "SHOP-12")
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.write(".git/info/exclude", "node_modules\n")
    shop.install_hook(
        "tool", "git branch --show-current; git config shop.word", "node_modules/.bin"
    )
    shop.git("config", "shop.word", "local")
    shop.install_hook("prepare-commit-msg", 'echo $(node_modules/.bin/tool) $2 > "$1"')
    shop.install_hook("post-commit", f"git log -1 --format=%s SHOP-12 > {tmp_path}/after")
    shop.land("job")
    assert message(shop) == (tmp_path / "after").read_text().strip() == "SHOP-12 local message"


def test_a_hook_that_guards_main_stops_it_and_post_commit_does_not_run(shop, tmp_path):
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.install_hook("pre-commit", '[ "$(git branch --show-current)" != main ]')
    shop.install_hook("post-commit", f"touch {tmp_path}/ran")
    assert "--pr" in shop.refusal("job")
    assert not (tmp_path / "ran").exists()


def test_nothing_in_a_trial_alters_the_repository(shop):
    spoil = "git config shop.word x; git branch made; git tag v1; echo > .git/hooks/pre-commit"
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.with_commands(checks={"commands": ["true"]}, worktrees={"setup": [spoil]})
    shop.install_hook("pre-commit", 'echo "exit 1" >> "$0.new"; cat "$0.new" >> "$0"; exit 0')
    before = (shop.root / ".git/hooks/pre-commit").read_text()
    shop.land("job")
    assert (shop.root / ".git/hooks/pre-commit").read_text() == before
    assert (
        shop.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags")
        == "refs/heads/main\n"
    )
    assert "shop.word" not in shop.git("config", "--list")


def test_the_trial_has_the_repositorys_filters(shop):
    shop.git("config", "filter.loud.smudge", "tr a-z A-Z")
    shop.git("config", "filter.loud.clean", "tr A-Z a-z")
    shop.write(".git/info/attributes", "*.loud filter=loud\n")
    shop.write("x.loud", "WORD\n")
    shop.with_commands(checks={"commands": ["grep WORD x.loud"]})
    shop.signed_off("job", {"b.txt": "b\n"})
    assert "1 check passed" in shop.land("job")


def test_the_identity_follows_the_checkouts_conditions(shop, tmp_path):
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.write(tmp_path / "work", "[user]\nemail = work@example.invalid\n")
    shop.git("config", "includeIf.onbranch:main.path", tmp_path / "work")
    shop.install_hook("commit-msg", 'git config user.email > "$1"')
    shop.land("job")
    assert shop.git("log", "-1", "--format=%ae %s").split() == ["work@example.invalid"] * 2


@pytest.mark.parametrize(
    ("commits", "given", "expected"),
    [
        ([], "", "Title of job"),
        (["One", "Two\n\nWhy."], "", "One\n\nTwo\n\nWhy."),
        (["One"], "Paint \x1b[2Jit\x07\r\n\r\nIt was grey.", "Paint it\n\nIt was grey."),
    ],
)
def test_the_message_is_never_the_agents_note(shop, commits, given, expected):
    job = shop.begun("job", {"b.txt": "b\n"})
    for each in commits:
        job.tree.git("commit", "-qm", each, "--allow-empty")
    shop.sign_off(job, summary="As you said.", commit_message=given)
    shop.land("job")
    assert message(shop) == expected


def test_the_persons_message_outlasts_a_refusal(shop):
    shop.signed_off("job", {"a.txt": numbered(l1="job")})
    shop.write("a.txt", numbered(l1="in the way"))
    shop.refusal("job", "-m", "Mine")
    shop.git("checkout", "a.txt")
    shop.land("job")
    assert message(shop) == "Mine"


@pytest.mark.full
@with_hooks_in_config
def test_a_hook_in_the_config_runs_for_a_commit_and_for_nothing_else(shop, tmp_path):
    job = shop.begun("job", {"b.txt": "b\n"})
    shop.git("config", "hook.note.event", "post-index-change")
    shop.git("config", "hook.note.command", f"touch {tmp_path}/ran; :")
    shop.sign_off(job)
    assert not (tmp_path / "ran").exists()
    shop.git("config", "hook.leaks.event", "pre-commit")
    shop.git("config", "hook.leaks.command", "false")
    assert "pre-commit hook refused" in shop.refusal("job")
