"""A repository's workflows, read from its files, and the runs that scenarios start."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import yaml

from gatekeeper.sandbox.github.git import FOLDER
from gatekeeper.sandbox.github.jobs import STEPS, Planned
from gatekeeper.sandbox.github.runs import Run

if TYPE_CHECKING:
    from gatekeeper.sandbox.github.pulls import PullRequest
    from gatekeeper.sandbox.github.repository import Repository

# Job names, or each name with the names of the jobs that it needs.
JobPlan = Iterable[str] | Mapping[str, Iterable[str]]
WORKFLOWS = ".github/workflows"


@dataclass(eq=False)
class Workflow:
    id: int
    name: str
    path: str
    state: str = "active"
    run_count: int = 0

    @property
    def file(self) -> str:
        return self.path.rpartition("/")[2]


class Actions:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.workflows: dict[str, Workflow] = {}
        self.runs: dict[int, Run] = {}
        self._documents: dict[str, dict[str, Any]] = {}

    def discover(self, sha: str) -> dict[str, dict[str, Any]]:
        """Register a commit's workflows, and return each parsed file by its path."""
        git = self.repo.git
        folder = git.as_folder(git.entry(git.commit(sha).tree, WORKFLOWS))
        documents = {}
        for file, entry in git.tree(folder).items():
            if entry.mode == FOLDER or not file.endswith((".yml", ".yaml")):
                continue
            if entry.sha not in self._documents:
                self._documents[entry.sha] = _parse(git.read(entry.sha)[1])
            path = f"{WORKFLOWS}/{file}"
            documents[path] = self._documents[entry.sha]
            self._register(path, str(documents[path].get("name", path)))
        return documents

    def find(self, key: str) -> Workflow | None:
        for workflow in self.workflows.values():
            if key in (workflow.name, workflow.path, workflow.file, str(workflow.id)):
                return workflow
        return None

    def start(
        self,
        name: str,
        sha: str,
        branch: str,
        jobs: JobPlan | None,
        event: str,
        by: str,
        pull: PullRequest | None = None,
        needs_approval: bool = False,
    ) -> Run:
        merge = pull.test_merge() if pull and event == "pull_request" else None
        documents = self.discover(merge or sha)
        file = name if name.endswith((".yml", ".yaml")) else f"{_slug(name)}.yml"
        workflow = self.find(name) or self._register(f"{WORKFLOWS}/{file}", name)
        plan = _plan_of_file(documents.get(workflow.path, {})) or {"test": Planned()}
        if jobs is not None:
            plan = {
                job: Planned(needs, plan.get(job, Planned()).steps)
                for job, needs in _needs_of(jobs).items()
            }
        run = Run(self.repo, workflow, sha, branch, event, by, plan, pull, merge)
        self.runs[run.id] = run
        run.request(needs_approval)
        return run

    def _register(self, path: str, name: str) -> Workflow:
        if path not in self.workflows:
            self.workflows[path] = Workflow(self.repo.github.next_id(), name, path)
        return self.workflows[path]


def workflow_file(name: str, jobs: JobPlan, on: object = None) -> str:
    def job(title: str, needs: tuple[str, ...]) -> dict[str, object]:
        steps = [
            {"name": STEPS[0], "uses": "actions/checkout@v4"},
            {"name": STEPS[1], "run": "make"},
            {"name": STEPS[2], "run": "pytest"},
        ]
        waits = {"needs": [_slug(need) for need in needs]} if needs else {}
        return {"name": title, **waits, "runs-on": "ubuntu-latest", "steps": steps}

    document = {
        "name": name,
        "on": on or ["pull_request", "push"],
        "jobs": {_slug(title): job(title, needs) for title, needs in _needs_of(jobs).items()},
    }
    return yaml.safe_dump(document, sort_keys=False).replace("\n'on':", "\non:")


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower()).strip("-")


def _needs_of(jobs: JobPlan) -> dict[str, tuple[str, ...]]:
    return {name: tuple(jobs[name]) if isinstance(jobs, Mapping) else () for name in jobs}


def _parse(text: bytes) -> dict[str, Any]:
    try:
        document = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except yaml.YAMLError:
        return {}
    return document if isinstance(document, dict) else {}


def _plan_of_file(document: dict[str, Any]) -> dict[str, Planned]:
    listed = document.get("jobs")
    entries = listed.items() if isinstance(listed, dict) else ()
    jobs = {key: job for key, job in entries if isinstance(job, dict)}
    names = {key: _job_names(key, job) for key, job in jobs.items()}
    plan: dict[str, Planned] = {}
    for key, job in jobs.items():
        keys = [job["needs"]] if isinstance(job.get("needs"), str) else job.get("needs", [])
        needs = tuple(name for need in keys for name in names.get(need, []))
        steps = tuple(
            step.get("name") or f"Run {step.get('uses') or step.get('run')}".splitlines()[0]
            for step in job.get("steps", [])
        )
        always = "always()" in job.get("if", "")
        plan |= dict.fromkeys(names[key], Planned(needs, steps or STEPS, always))
    return plan


def _job_names(key: str, job: dict[str, Any]) -> list[str]:
    """One name for each cell of a matrix of plain lists. Name other matrices' jobs yourself."""
    name = job.get("name", key)
    matrix = job.get("strategy", {}).get("matrix")
    if not isinstance(matrix, dict):
        return [name]
    axes = {
        axis: values
        for axis, values in matrix.items()
        if isinstance(values, list) and all(isinstance(value, str) for value in values)
    }
    cells = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    return [_cell_name(name, cell) for cell in cells]


def _cell_name(name: str, cell: dict[str, str]) -> str:
    if "${{" in name or not cell:
        return re.sub(r"\$\{\{\s*matrix\.([\w-]+)\s*}}", lambda m: cell.get(m[1], m[0]), name)
    return f"{name} ({', '.join(cell.values())})"
