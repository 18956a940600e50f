import pytest

from spectask_core.code.change import whole_change
from spectask_core.code.first_look import first_look

TWO_TESTS = "def test_a():\n    pass\ndef test_b():\n    pass\n"


@pytest.mark.parametrize(
    ("path", "content", "said"),
    [
        ("tests/test_a.py", None, "Deletes tests"),
        ("tests/test_a.py", "def test_a():\n    pass\n", "Deletes tests"),
        ("tests/test_a.py", f"@pytest.mark.skip\n{TWO_TESTS}", "Skips tests"),
        ("tests/test_a.py", TWO_TESTS.replace("test_b", "test_c"), ""),
        ("web/a.test.ts", "it.skip('works', () => {})\n", "Skips tests"),
        (".github/workflows/ci.yml", "on: push\n", "Changes CI"),
        ("web/package.json", "{}\n", "Changes dependencies"),
        (".claude/settings.json", "{}\n", "Changes an agent's settings"),
        ("src/latest.py", "pytest.skip()\n", ""),
    ],
)
def test_what_deserves_a_look_first_is_named(repo, path, content, said):
    repo.write("tests/test_a.py", TWO_TESTS)
    repo.commit()
    repo.task()
    if content is None:
        (repo.root / path).unlink()
    else:
        repo.write(path, content)
    assert first_look(whole_change(repo.item("t").code)) == ([f"{said}: {path}"] if said else [])
