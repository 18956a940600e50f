"""A work tree goes whole or stays whole, and nothing goes with it unnamed."""

from spectask_core.landing.removal import remove_stayed
from spectask_core.loading.reading import read_snapshot


def try_again(shop):
    remove_stayed(read_snapshot([str(shop.root)]))


def test_ignored_files_are_named_and_caches_are_not(shop):
    shop.write(".git/info/exclude", "*.log\n*.obj\n__pycache__\n")
    files = dict.fromkeys(("b.txt", "results.log", "art/teapot.obj", "__pycache__/b.pyc"), "x\n")
    job = shop.signed_off("job", files)
    said = shop.land("job")
    assert [each in said for each in ("results.log", "teapot.obj", "pycache")] == [
        True,
        True,
        False,
    ]
    assert not job.tree.root.exists()


def test_a_tree_that_waited_for_its_agent_goes_later(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"}, quits=False)
    assert "still runs in it" in shop.land("job")
    try_again(shop)
    assert (job.tree.root.exists(), shop.inbox()) == (True, [])
    job.agent.hook("session-end")
    try_again(shop)
    assert (job.tree.root.exists(), shop.inbox()) == (False, [])


def test_a_tree_that_the_person_then_keeps_stays(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"}, quits=False)
    shop.land("job")
    shop.land("job", "--keep")
    job.agent.hook("session-end")
    try_again(shop)
    assert job.tree.root.exists()


def test_a_tree_that_has_gained_a_file_is_an_inbox_row(shop):
    shop.write(".git/info/exclude", "*.log\n")
    job = shop.signed_off("job", {"b.txt": "b\n"}, quits=False)
    shop.land("job")
    job.write({"results.log": "Twelve hours of work\n"})
    job.agent.hook("session-end")
    try_again(shop)
    assert shop.inbox() == [("leftover", "job")]
    assert "results.log" in shop.cli("inbox").stdout
    assert "results.log" in shop.land("job")
    assert (job.tree.root.exists(), shop.inbox()) == (False, [])


def test_a_locked_tree_stays_whole_until_it_is_unlocked(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"})
    shop.git("worktree", "lock", job.tree.root)
    before = job.tree.files()
    shop.land("job")
    assert (job.tree.files(), shop.inbox()) == (before, [("leftover", "job")])
    shop.git("worktree", "unlock", job.tree.root)
    try_again(shop)
    assert (job.tree.root.exists(), shop.inbox()) == (False, [])


def test_a_new_tree_gets_links_that_lead_to_the_same_files_and_the_clones_in_a_folder(
    shop, tmp_path
):
    shop.write(".gitignore", ".env\nvendor/\n")
    shop.write(".worktreeinclude", ".env\nvendor/\n")
    shop.commit()
    shop.write(tmp_path / "secrets/shop.env", "COLOUR=green\n")
    (shop.root / ".env").symlink_to("../secrets/shop.env")
    shop.write("vendor/lib/lib.py", "lib\n")
    shop.git("init", "-q", "vendor/lib")
    tree = shop.begun("job", {}).tree.root
    assert (tree / ".env").read_text() == "COLOUR=green\n"
    assert (tree / "vendor/lib/lib.py").exists()
    assert (tree / "vendor/lib/.git/HEAD").exists()
