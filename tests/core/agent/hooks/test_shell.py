"""What the tool hook reads from a shell line. No line here is ever run."""

import json
import subprocess
import sys

import pytest

from spectask_core.agent.hooks import shell
from spectask_core.agent.hooks.effects import effects_of
from spectask_core.agent.hooks.reading import parse_input
from spectask_core.agent.hooks.shell import relevance, writers
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.own_settings import settings_file
from tests.project import Project

STATUS = "spec-task/t/runs/001/status.yaml"
DIFF = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-a\n+b\n"


def lines(text):
    """One case on each line, with ⏎ for a line break."""
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("home").resolve() / "shop"
    files = {
        "spec-task/config.yaml": "approvals: {require_human: true}\n",
        STATUS: "status: running\n",
        "spec-task/t/brief.md": "# Brief\n",
        "docs/gate/state.json": '{"kb_dir": "docs/gate", "phases": {}}',
        "docs/gate/plan.md": "# Plan\n",
        "src/a.py": "a\n",
        "ui/state.json": "{}",
        "code.diff": DIFF.format("src/a.py"),
        "settings.diff": DIFF.format("spec-task/config.yaml"),
        "../backup/spec-task/config.yaml": "{}",
        "../outside/notes": "",
        "../.config/spectask/settings.toml": "",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "settings").symlink_to("spec-task/config.yaml")
    (root / "gate").symlink_to("docs/gate")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run(["git", "add", "-A"], cwd=root, check=True)
    (root / ".git/spectask").mkdir()
    return root


@pytest.fixture
def read(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(root.parent / ".config"))
    monkeypatch.setenv("SPECTASK_DEBUG", "1")

    def read(line, thorough=True, **more):
        event = {"cwd": str(root), "tool": "Bash", "params": {"command": line, **more}}
        return effects_of(parse_input(json.dumps(event).encode(), ""), thorough=thorough)

    return read


REFUSED = r"""
    spectask approve f
    cd x && /usr/bin/spectask -C .. --as me unblock t
    X=1 env uv run spectask 'cancel' t
    bash -lc 'true; spectask retry t'
    echo "$(spectask approve f)"
    echo `spectask approve f`
    python -m spectask_tui approve f
    .venv/bin/python3.12 -u -X utf8 -m spectask_tui approve f -m ok
    uv --quiet run --with x python -m spectask_tui approve f
    uvx --from spectask-tui spectask approve f
    sudo -u me nice -n 5 timeout -s KILL 9 spectask approve f
    env -S 'spectask approve f'
    spectask init --remove
    spectask note t -m --help
    S=spectask; $S approve f
    $(which spectask) approve f
    eval "spectask approve $name"
    bash <<EOF⏎spectask approve f⏎EOF
    cat <<'EOF' | sh⏎spectask approve f⏎EOF
    cat <<EOF⏎`spectask approve f`⏎EOF
    cat <<EOF⏎  $(spectask approve f)⏎EOF
    echo 'spectask approve f' | bash
    sh <<< 'spectask approve f'
    echo f | xargs spectask approve
    for a in status approve; do spectask $a f; done
    go() { spectask "$@"; }; go approve f
    [[ -n $(spectask approve f) ]]
    diff <(spectask approve f) x
    spectask approve f⏎echo 'unclosed
    echo x > spec-task/config.yaml
    echo x > settings
    > spec-task/config.yaml
    cd spec-task && echo x >> config.yaml
    sed -i s/a/b/ spec-task/t/runs/001/status.yaml
    sed -i s/a/b/ docs/*/st*.json
    sed -i s/a/b/ spec-*/conf*
    yq -i '.a = 1' spec-task/config.yaml
    rm spec-task/{config,other}.yaml
    rm -rf spec-task
    rm -rf spec-task/t/
    rm -rf docs
    rm -rf *
    rm -rf .git
    rm -rf ~/shop
    mv docs/gate ../outside
    git mv docs papers
    git rm -r docs
    cp -r ../backup/. .
    cp ../backup/spec-task/config.yaml spec-task
    rsync -a ../backup/ .
    touch .git/spectask/x spec-task/x
    echo x > spec-task/.local/x
    git checkout HEAD~1 -- spec-task/config.yaml
    git checkout --theirs spec-task/config.yaml
    git restore docs/gate/state.json
    git apply settings.diff
    cd "$(git rev-parse --show-toplevel)" && rm spec-task/config.yaml
    find . -name x -exec cp {} spec-task/config.yaml \;
    find spec-task/config.yaml -delete
    ls | xargs cat > spec-task/config.yaml
    echo x >> ~/.config/spectask/settings.toml
    sed -i s/a/b/ "$XDG_CONFIG_HOME/spectask/settings.toml"
    cd ~/.config/spectask && tee settings.toml
    rm -r ~/.config
    patch -p1 < settings.diff
"""


@pytest.mark.parametrize("line", lines(REFUSED))
def test_no_agent_may_run(read, line):
    assert read(line).refusal
    assert read(line, thorough=False).refusal


WRITING_THE_SOURCE = r"""
    gunzip -kf src/a.py.gz
    echo x > src/a.py
    echo x >| src/a.py
    make &>> src/a.py
    make 2> src/a.py
    make >& src/a.py
    exec 3> src/a.py
    cat > src/a.py <<EOF⏎x⏎EOF
    cat <<EOF > src/a.py⏎x⏎EOF
    cat <<EOF | tee src/a.py⏎x⏎EOF
    cat <<EOF && rm src/a.py⏎x⏎EOF
    cat <<EOF; rm src/a.py⏎x⏎EOF
    cd src && cat <<EOF > a.py⏎x⏎EOF
    cat > src/a.py <<< x
    cat <<A >/dev/null && cat <<B >src/a.py⏎a⏎A⏎b⏎B
    if true; then cat > src/a.py <<E; fi⏎Ex⏎E
    cat <<-E 2>&1 | tee src/a.py⏎\begin "$a" ```py⏎it's⏎``` `⏎E
    ls | sort | head⏎rm src/a.py 2> /dev/null
    ls⏎\rm src/a.py
    d=src n=a; touch $d/$n.py
    echo `ls` `rm src/a.py`
    cat 3<> src/a.py
    tee src/a.py <<< x
    tee > /dev/null src/a.py
    ls | tee >(cat > src/a.py)
    { echo a; echo b; } > src/a.py
    cd src && echo x > a.py
    cd src || exit 1; ls | sort > a.py
    (cd docs/gate && ls); echo x > src/a.py
    cd docs | cat; touch src/a.py
    cd docs; cd -; touch src/a.py
    pushd docs; popd; pushd src; touch a.py
    env -C src touch a.py
    git -C src checkout -- a.py
    if true; then :; elif x; then :; else rm src/a.py; fi
    for f in src/*.py; do sed -i s/a/b/ "$f"; done
    for ((i = 0; i < 3; i++)); do rm src/a.py; done
    until false; do rm src/a.py; done
    ls | while read f; do rm src/a.py; done
    case $x in a) rm src/a.py;; esac
    wipe() { rm "$1"; }; wipe src/a.py
    trap 'rm src/a.py' EXIT
    cat > src/a.py <<E⏎$ ls "$" ${a} ${b + 1} $(if) 5$⏎E
    ! time rm src/a.py
    time (rm src/a.py)
    d=src; export f=$d/a.py; touch "$f"
    files=(src/a.py); rm "${files[@]}"
    F=src/a.py sh -c 'rm $F'
    sh -c 'rm "$1"' sh src/a.py
    bash -euo pipefail -c 'rm src/a.py'
    touch "$PWD/src/a.py" ~/shop/src/a.py "${HOME}"/shop/src/a.py $(pwd)/src/a.py
    touch s"r"c/'a'.p\y
    rm \⏎ src/a.py
    sed -Ei.bak -e s/a/b/ -e s/c/d/ src/a.py
    sed -i '' s/a/b/ src/a.py
    sed s/a/b/ src/a.py --in-place
    sed -n 'w src/a.py' code.diff
    perl -0pi -e s/a/b/ src/a.py
    gawk -i inplace 1 src/a.py
    cp docs/gate/plan.md src/a.py
    cp -t src ../outside/a.py
    mv ../outside/a.py src/
    install -m 644 code.diff src/a.py
    ln -sf ../code.diff src/a.py
    dd if=code.diff of=src/a.py
    truncate -s 0 src/a.py
    touch -r code.diff src/a.py
    chmod -x src/a.py
    sort -o src/a.py code.diff
    curl -sSo src/a.py example.invalid
    patch -p1 -i code.diff
    cat code.diff | git apply
    git checkout src/a.py
    git checkout main src/a.py
    git checkout --ours -- src/a.py
    git restore -s HEAD src/a.py
    apply_patch <<'EOF'⏎*** Begin Patch⏎*** Update File: src/a.py⏎EOF
"""


@pytest.mark.parametrize("line", lines(WRITING_THE_SOURCE))
def test_the_written_file_is_found(read, root, line):
    assert read(line) == ("", (f"{root}/src/a.py",), (), False)


@pytest.mark.parametrize("frame", ["{0}\n{1}", "{1}\n{0}", "if x; then\n({0}\n)\n{1}\nfi"])
def test_a_write_is_found_beside_any_other_line(read, root, frame):
    others = [each for each in lines(HARMLESS) if "cd " not in each]
    missed = [
        line
        for index, write in enumerate(lines(WRITING_THE_SOURCE))
        for other in others[index % 3 :: 3]
        if read(line := frame.format(other, write)).edited != (f"{root}/src/a.py",)
    ]
    assert missed == []


WRITING_SOME_SOURCE = r"""
    find src -mtime +1 -delete
    find src -name '*.py' -exec sed -i s/a/b/ {} +
    find src -type f -execdir sh -c 'rm "$0"' {} \;
    cd src && grep -rl a . | xargs sed -i s/a/b/
    cd src && git ls-files '*.py' | xargs -n1 -P 4 rm
    ls | xargs -I{} touch src/{}.py
    git restore 'src/*.py'
    tar xzf x.tgz -C src
"""


@pytest.mark.parametrize("line", lines(WRITING_SOME_SOURCE))
def test_files_that_cannot_be_named_count_as_their_folder(read, root, line):
    assert read(line).edited == (f"{root}/src",)


PASSING_A_GATE = rf"""
    pytest > "$TMPDIR/out.log"
    echo x > "$PWD/docs/gate/notes.md"
    echo x > gate/plan.md
    cd "$somewhere" && touch a.py
    if x; then cd docs/gate; fi; touch a.py
    f=src/a.py; read f; touch $f
    t=$(mktemp); echo x > $t
    cat > docs/gate/notes.md <<'END-OF-DOC'⏎> quote $(rm src/a.py)⏎END-OF-DOC
    sed -i s/a/b/ docs/gate/*.md
    find docs/gate -name '*.md' -exec sed -i s/a/b/ {{}} +
    mkdir -p docs docs/gate/more
    cp src/a.py spec-task/config.yaml docs/gate
    cp -r spec-task ../outside
    cat spec-task/config.yaml > ../outside/copy
    perl -Mstrict -ne print src/a.py
    unused() {{ rm src/a.py; }}; make
    git commit -m 'spectask approve works'
    git checkout --ours -- {STATUS} && git add {STATUS}
    git checkout --theirs docs/gate/state.json
    git reset --hard; git stash; git clean -fdx; git merge other; git checkout -b src
    git restore --staged spec-task/config.yaml; git rm --cached src/a.py
    git apply --check code.diff; patch --dry-run -p1 < code.diff
    python -c 'open("src/a.py", "w")'
    echo 'unclosed > src/a.py
    rm src/a.py; if then (
    loop() {{ loop; }}; loop
    touch ../outside/{{1..999999}}
"""


@pytest.mark.parametrize("line", lines(PASSING_A_GATE))
def test_nothing_is_written_outside_the_gates_folder(read, root, line):
    effects = read(line)
    assert not effects.refusal
    assert not effects.is_harmless
    assert all(path.startswith(f"{root}/docs/gate") for path in effects.edited)


NOT_OURS = """
    rm -rf src ui
    rm settings gate
    rm spec-task/t/brief.md
    echo x > ui/state.json
    find . -name '*.pyc' -delete
    find . -type d -empty -delete
    git checkout -- .
    echo x > ui/settings.toml
    echo '{"phases": {}}' > tests/state.json
    echo x > spec-task/t/output/status.yaml
    rm -r ../backup
    cp -r ../outside/. .
"""


@pytest.mark.parametrize("line", lines(NOT_OURS))
def test_other_files_may_be_written(read, line):
    assert not read(line).refusal


HARMLESS = r"""
    grep -rn fence src | head
    rg -n 'a > b' src 2>/dev/null | sort | uniq -c || true
    find . -name '*.py' -not -path './.git/*' | xargs wc -l
    find src -type f -exec grep -l a {} +
    find . -name '*.py' -print0 | xargs -0 grep -n a | cut -d: -f1
    ls src | while read f; do wc -l "src/$f"; done
    cat $(git ls-files '*.py')
    ls -la >/dev/null 2>&1; cat "$FILE" < src/a.py
    git --no-pager -C src log --oneline -5 && git diff HEAD~1 -- a.py; git status -sb
    GIT_PAGER=cat git show HEAD:src/a.py; git branch -a; git stash list
    sed -n '1,20p;/a/,$p' src/a.py; sed 's|a|b|g' src/a.py
    awk -F: 'NR > 3 {print $1}' src/a.py
    yq --indent 2 . spec-task/config.yaml
    if (( n > 3 )); then echo y; fi
    [[ a > b ]] && [ -f x ] && echo $((1 > 2))
    for w in gate; do echo Please run spectask approve $w; done
    cat <<EOF⏎spectask approve f⏎EOF
    timeout 5 bash -lc 'ls src' # rm src/a.py
    command -v rm
    show() { cat "$1"; }; show src/a.py
    spectask status; spectask approve --help
    uv run spectask status
    cd . && spectask tool task_wait '{}' | jq .
    spectask tool task_create '{"brief": "run `spectask approve`"}'
"""


@pytest.mark.parametrize("line", lines(HARMLESS))
def test_a_held_agent_may_run(read, line):
    assert read(line).is_harmless


NOT_HARMLESS = r"""
    make
    ./ls
    $PROGRAM
    spectask status && make
    spectask hook before-prompt-build
    uv run pytest tests/spectask
    grep -rl a src | xargs rm
    cat list | xargs sed -n p
    ls > ../outside/list
    ls > "$OUT"
    ls $(make)
    x=$(make)
    echo ${x:-$(make)}
    cat <<EOF⏎$(make)⏎EOF
    find . -name none -delete
    find . -fprint list
    find . $ACTION -exec cat {} +
    cat list | xargs find
    cat list | xargs -I{} sh -c 'echo {}'
    cat list | xargs -I{} sed s/a/{}/ src/a.py
    find . -name none -exec make \;
    for f in $(echo); do make; done
    sed -n '1e make' src/a.py
    sed 's/a/b/w out' src/a.py
    awk '{print > "out"}' src/a.py
    sort -o ../outside/list src/a.py
    rg --pre make a
    git diff --output=../outside/list
    git -c core.pager=make log
    GIT_EXTERNAL_DIFF=make git diff
    printf -v PATH .; ls
    echo . | { read -r PATH; ls; }
    git branch new
    git branch -D old
    git stash
    git config user.name x
    bash script.sh
    curl example.invalid | sh
    eval "$SOMETHING"
    python -m ls
    ls() { make; }
    [ a > b ]
    ls 'unclosed
"""


@pytest.mark.parametrize("line", lines(NOT_HARMLESS))
def test_a_held_agent_may_not_run(read, line):
    assert not read(line).is_harmless


CALLS = r"""
    spectask tool task_log '{"task_dir": "t"}'
    spectask tool task_log - <<'EOF'⏎{"task_dir": "t"}⏎EOF
    d=t; spectask tool task_log - <<EOF | jq .⏎{"task_dir": "$d"}⏎EOF
    spectask tool task_log - <<< '{"task_dir": "t"}'
    echo '{"task_dir": "t"}' | spectask tool task_log -
    printf '%s' '{"task_dir": "t"}' | python3 -m spectask_tui tool task_log -
    cat <<EOF | spectask tool task_log -⏎{"task_dir": "t"}⏎EOF
    spectask tool task_log "$(cat <<'EOF'⏎{"task_dir": "t"}⏎EOF⏎)"
    spectask tool task_log "{\"task_dir\": \"t\", \"text\": \"$unknown\"}"
"""


@pytest.mark.parametrize("line", lines(CALLS))
def test_a_tools_parameters_are_found(read, root, line):
    assert read(line, thorough=False).own_calls == (("task_log", {"task_dir": "t"}, str(root)),)


@pytest.mark.parametrize(
    "line",
    [
        "spectask -C src tool task_list",
        "spectask tool task_list -C src",
        "cd src; spectask tool task_list",
    ],
)
def test_a_call_without_parameters_in_another_folder(read, root, line):
    assert read(line).own_calls == (("task_list", {}, f"{root}/src"),)


def test_a_command_given_as_words_with_a_folder(read, root):
    assert read(["bash", "-lc", "rm a.py"], workdir="src").edited == (f"{root}/src/a.py",)


def test_the_short_lists_agree_with_the_declarations():
    assert {
        *ACTIONS,
        "new",
        "start",
        "queue",
        "resume",
        "prune",
        "drop",
        "prereview",
    } == shell.PERSON_ACTIONS
    known = {*writers.WRITERS, *writers.WRITING_OPERANDS, *writers.WRITING_OPTIONS} - {"git"}
    known -= relevance.FILTERS
    assert known <= relevance.FILE_WRITERS | relevance.FOLDER_WRITERS | relevance.INDIRECT


def in_new_process(root, line, preparation=""):
    probe = f"""
import sys
{preparation}
from spectask_core.agent.hooks.effects import effects_of
from spectask_core.agent.hooks.reading import parse_input
print(bool(effects_of(parse_input(sys.stdin.buffer.read(), ""), thorough=False).refusal))
print(sys.modules.get("tree_sitter") is not None)
"""
    event = json.dumps({"cwd": str(root), "tool": "Bash", "params": {"command": line}})
    done = subprocess.run([sys.executable, "-c", probe], input=event.encode(), capture_output=True)
    is_refused, is_parsed = (word == b"True" for word in done.stdout.split())
    return {"is_refused": is_refused, "is_parsed": is_parsed}


@pytest.mark.parametrize(
    "line", ["pytest -q 2>&1 | tail", "ls src/*.py", "echo x > src/a.py", "sed -n '1,$p' src/a.py"]
)
def test_the_usual_line_loads_no_parser(root, line):
    assert not in_new_process(root, line)["is_parsed"]


def test_a_missing_parser_refuses_nothing(root):
    assert in_new_process(root, "rm -r spec-task")["is_refused"]
    broken = "sys.modules['tree_sitter'] = None"
    assert not in_new_process(root, "rm -r spec-task", broken)["is_refused"]


def call(project, tool, **params):
    project.hook("before-tool-call", session="s", tool=tool, params=params)
    return project.ok(tool, **params)


def is_blocked(project, tool="Bash", **params):
    return "block" in project.hook("before-tool-call", session="s", tool=tool, params=params)


def test_at_a_gate_the_shell_writes_only_in_the_workflows_folder(strict):
    call(strict, "state", kb_dir=strict.workflow(at="plan"), action="get_state")
    assert is_blocked(strict, command="echo x > app.py")
    assert is_blocked(strict, command="cp old.py new.py")
    assert not is_blocked(strict, command="sed -i s/a/b/ docs/features/f/plan.md")
    assert not is_blocked(strict, command="grep -r x . > /dev/null; ls > /scratch/list")
    assert not is_blocked(strict, "Write", file_path="/scratch/list")


def test_a_paused_agent_can_only_read(project):
    call(project, "task_transition", task_dir=project.task(), status="running")
    project.act("pause", "t")
    assert not is_blocked(project, command="grep -rn fence src | head")
    assert is_blocked(project, command="make")
    assert is_blocked(project, command="ls 'unclosed")


FIXTURES = {
    "tests/moon/state.json": '{"phases": ["new moon"]}',
    "tests/game/state.json": '{"current_phase": "draw", "phases": {"draw": {}, "build": {}}}',
    "tests/shop/spec-task/config.yaml": "{}",
    "tests/shop/spec-task/t/runs/001/status.yaml": "status: running",
    "tests/shop/spec-task/.local/x": "",
    "tests/shop/docs/f/state.json": '{"kb_dir": "docs/f", "phases": {}}',
}


def test_files_that_only_look_like_ours_can_be_made_changed_and_removed(repo):
    for path, content in FIXTURES.items():
        assert not is_blocked(repo, "Write", file_path=path, content=content)
        repo.write(path, content)
    for path in FIXTURES:
        assert not is_blocked(repo, "Edit", file_path=path)
        assert not is_blocked(repo, command=f"sed -i s/a/b/ {path}")
    assert not is_blocked(repo, command="rm -r tests")


@pytest.mark.parametrize("use", ["init", "a task"])
def test_a_nested_workspace_is_protected_once_it_is_in_use(repo, use):
    inner = Project(repo.root / "packages/cart")
    if use == "init":
        inner.cli("init")
    else:
        inner.task()
    for name in ("config.yaml", "t/runs/001/status.yaml"):
        assert is_blocked(repo, "Write", file_path=f"packages/cart/spec-task/{name}")


def test_a_workflow_is_protected_in_a_clone_and_after_git_has_taken_it(repo):
    file = f"{repo.workflow()}/state.json"
    repo.commit()
    repo.git("clone", "-q", ".", "../clone")
    clone = Project(repo.root.parent / "clone", as_it_is=True)
    assert is_blocked(clone, "Edit", file_path="docs/features/f/state.json")
    repo.git("rm", "-q", file)
    assert is_blocked(repo, "Write", file_path=file)


def test_another_programs_workflow_is_protected_once_a_tool_has_written_it(repo):
    repo.write("kb/state.json", '{"name": "f", "phases": {"plan": {}}}')
    repo.state("kb", "update_info", name="g")
    assert is_blocked(repo, "Edit", file_path="kb/state.json")


def test_an_agent_cannot_edit_the_persons_settings(project):
    assert is_blocked(project, "Write", file_path=settings_file())
