"""Nothing that a PR holds is run, even on a machine whose git is set up to run things."""

from tests.support.world import RELEASE

LINES = "".join(f"line {number}\n" for number in range(20))


def test_attributes_hooks_submodules_and_names_run_nothing(world, tmp_path, monkeypatch):
    ran, hooks = tmp_path / "ran", tmp_path / "hooks"
    hooks.mkdir()
    script = hooks / "reference-transaction"
    script.write_text(f"#!/bin/sh\ntouch {ran}\n")
    script.chmod(0o755)
    files = {
        ".gitattributes": "* filter=mine diff=mine merge=mine\n",
        ".gitmodules": f'[submodule "a"]\npath = a\nurl = ext::{script}\nupdate = !{script}\n',
        ".githooks/post-checkout": script.read_text(),
        "--output=notes.txt": LINES,
    }
    for branch in ("main", RELEASE):
        world.repo.commit(branch, files, "Set git up")
    world.repo.commit(RELEASE, {"--output=notes.txt": LINES.replace("line 1\n", "one\n")}, "One")
    changed = {"--output=notes.txt": LINES.replace("line 18\n", "eighteen\n")}
    fix = world.repo.land(changed, f"$({script}) `{script}`")
    name = f"--upload-pack={script}"
    pr = world.repo.open_pr(RELEASE, f"; {script}", picks=[fix], branch=name)
    pr.start_run("CI").finish()

    config = tmp_path / "gitconfig"
    config.write_text(
        f"[core]\nhooksPath = {hooks}\nfsmonitor = {script}\n"
        f'[filter "mine"]\nclean = {script}\nsmudge = {script}\n'
        f'[diff "mine"]\ncommand = {script}\ntextconv = {script}\n'
        f'[merge "mine"]\ndriver = {script}\n'
        "[merge]\nrenormalize = true\ndefault = mine\n"
        '[submodule]\nrecurse = true\n[protocol "ext"]\nallow = always\n'
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    world.sweep()

    assert world.codes(pr) == {"faithful", "passed"}
    assert not ran.exists()
