from typing import NamedTuple

import pytest

from gatekeeper.cli.main import main


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def said(self):
        """The output without its line breaks."""
        return " ".join(self.out.split())


@pytest.fixture
def gatekeeper(monkeypatch, capsys):
    """Runs a command in this process, with its environment."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["gatekeeper", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Done(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def project(github, monkeypatch, tmp_path):
    """acme/runtime as a newcomer has it: CI, a release branch, a token, and no App."""
    monkeypatch.setenv("GITHUB_API_URL", github.api_url)
    monkeypatch.setenv("GITHUB_TOKEN", github.token("developer"))
    monkeypatch.setenv("GATEKEEPER_HOME", str(tmp_path / "home"))
    github.advance(days=-10)
    repo = github.create_repo("acme/runtime", installed=False)
    repo.add_workflow("ci.yml", "CI", ["test"])
    repo.branch("rel-1.0")
    return repo


@pytest.fixture
def open_pick(project):
    def open_pull(base="rel-1.0", **options):
        number = len(project.pulls)
        fix = project.land({f"fix_{number}.py": f"fixed = {number}\n"}, f"Fix bug {number}")
        pull = project.open_pr(base, f"Pick fix {number}", picks=[fix], **options)
        pull.source = fix
        return pull

    return open_pull
