"""Sees a stand-in's builds as the service does: through GitHub, the adapters and the gate."""

from dataclasses import replace
from datetime import timedelta

from gatekeeper.ci.outside import outside_providers
from gatekeeper.ci.results import Results
from gatekeeper.gate.facts import CiFacts
from gatekeeper.gate.pipeline_items import pipeline_items
from gatekeeper.gate.policy import Policy
from gatekeeper.gate.runs import Outcome
from gatekeeper.github.client import GitHub
from gatekeeper.sandbox import logs

TEST = "tests/test_ops.py::test_gather"
FAILURE = logs.pytest_output({TEST: "RuntimeError: an illegal memory access was encountered"})
NO_NETWORK = (
    "fatal: unable to access 'https://github.com/acme/runtime/': "
    "Could not resolve host: github.com\n"
)


class Viewer:
    def __init__(self, ci, pull):
        self.repo, self.pull = ci.repo, pull
        self.environ = ci.environ
        self.policy = Policy()
        github = self.repo.github
        self._api = GitHub.with_token(github.token("manager"), github.api_url)

    def configure(self, setting, value):
        prefix = next(name for name in self.environ if name.endswith("_TOKEN"))[: -len("TOKEN")]
        self.environ[prefix + setting] = value

    @property
    def results(self):
        name = self.repo.full_name
        return Results(self._api.repo(name), outside_providers(self.environ, name))

    def runs(self):
        return self.results.runs_on(self.pull.head)

    def run(self):
        (run,) = self.runs()
        return run

    def jobs(self):
        return [(job.name, job.outcome.value) for run in self.runs() for job in run.jobs]

    def evidence(self):
        run = self.run()
        (job,) = failed_jobs(run)
        return self.results.read(run, job)

    def rerun(self):
        run = self.runs()[-1]
        self.results.rerun(run, failed_jobs(run))

    def branch_runs(self, branch, days=1):
        since = self.repo.now() - timedelta(days=days)
        return self.results.branch_runs(self.runs()[-1], branch, since)

    def items(self):
        runs = tuple(self._read(run) for run in self.runs())
        facts = CiFacts(self.pull.head, self.pull.base, self.repo.now(), runs)
        return list(pipeline_items(facts, self.policy, self.repo.now()))

    def codes(self):
        return {item.code.value for item in self.items()}

    def is_green(self):
        return {item.state.value for item in self.items()} == {"ready"}

    def _read(self, run):
        jobs = [
            replace(job, evidence=self.results.read(run, job))
            if job.outcome.failed or job.outcome is Outcome.CANCELLED
            else job
            for job in run.jobs
        ]
        return replace(run, jobs=tuple(jobs))


def failed_jobs(run):
    return [job for job in {job.name: job for job in run.jobs}.values() if job.outcome.failed]


def failing(ci, pull=None, log=FAILURE, branch="main", **details):
    """A build whose job `test` failed and whose job `lint` passed."""
    build = ci.start("gpu", ["lint", "test"], pull=pull, branch=branch)
    build.succeed("lint")
    build.fail("test", log, **details)
    return build
