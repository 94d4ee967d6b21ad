"""The six stories. Each takes a step, then yields the sentence that tells of it."""

from collections.abc import Iterator

from gatekeeper.sandbox import logs
from gatekeeper.sandbox.stories import failures
from gatekeeper.sandbox.stories.project import RELEASE, Project, finish, hit_illegal_access
from gatekeeper.sandbox.stories.source import CHANGES

Story = Iterator[str]


def checkout_fails_on_the_amd_gpu(project: Project) -> Story:
    picks = ("layer norm", "adam", "clip", "resize", "rocm")
    pull = project.open_pull("round 2", *picks, title="Cherry-pick round 2")
    pinned = {"ci/amd-gpu-training.yml": "pool: amd-gpu\ncontainer: training-rocm:6.1\n"}
    pull.push(pinned, "Pin the training CI's container for this release")
    yield f"#{pull.number} Cherry-pick round 2: five picks, and a release-only fix for the CI."
    cpu, windows, azure, jenkins = project.start_ci(pull)
    yield f"#{pull.number} GitHub Actions, Azure Pipelines and Jenkins start."
    finish(cpu, windows, jenkins)
    azure.succeed("Unit tests")
    yield f"#{pull.number} All has passed but the AMD GPU training job on Azure."
    azure.fail("Train on MI300", failures.FETCH_LOG, step="Checkout", errors=failures.FETCH_ERRORS)
    yield f"#{pull.number} It fails at `git fetch` with exit code 128, and four more errors follow."


def cuda_matrix_is_cancelled(project: Project) -> Story:
    pull = project.open_pull("cuda", "attention")
    usual, cuda = project.start_ci(pull), pull.start_run("CUDA")
    yield f"#{pull.number} A CUDA fix starts a matrix of ten builds."
    usual.finish()
    yield f"#{pull.number} Every other pipeline passes."
    cuda.cancel(superseded=True, log=failures.cuda_build_so_far())
    yield f"#{pull.number} A concurrency group cancels all ten, so the GPU tests never run."


def skip_workflow_passes_first(project: Project) -> Story:
    pull = project.open_pull("skip twin", "long paths", "long path docs")
    cpu, windows, azure, jenkins = project.start_ci(pull)
    twin = pull.start_run("Windows (skip)")
    yield f"#{pull.number} Code and docs change, so Windows runs beside its do-nothing twin."
    twin.cancel(superseded=True)
    replacement = pull.start_run("Windows (skip)")
    yield f"#{pull.number} The twin is cancelled and replaced."
    for job in replacement.jobs:
        job.succeed(logs.step("echo Nothing to build", "Nothing to build\n"))
    finish(cpu, azure, jenkins)
    yield f"#{pull.number} The twin passes under the same job names, while the real build runs on."
    windows.finish()
    yield f"#{pull.number} The real Windows build passes."


def known_issue_hits_a_gpu_job(project: Project) -> Story:
    pull = project.open_pull("memory access", "embedding")
    cpu, windows, azure, jenkins = project.start_ci(pull)
    yield f"#{pull.number} A small fix to the embedding lookup is picked."
    finish(cpu, windows, azure)
    hit_illegal_access(jenkins)
    issue = project.known_issue.number
    yield f"#{pull.number} On Jenkins, a GPU test hits the illegal memory access known as #{issue}."


def release_branch_breaks_and_is_repaired(project: Project) -> Story:
    broken = {"test (3.12)": failures.failed_tests(failures.SCALAR_FAILURE)}
    project.repo.pick(RELEASE, project.landed["numpy 2"])
    project.test_branch(RELEASE, broken)
    yield f"{RELEASE} takes NumPy 2, and one of its own tests begins to fail."
    innocent = project.open_pull("old failure", "profiler")
    project.start_ci(innocent).finish(broken)
    yield f"#{innocent.number} fails just as the branch did."
    guilty = project.open_pull("own failure", "quantize")
    both = failures.QUANTIZE_FAILURE | failures.SCALAR_FAILURE
    project.start_ci(guilty).finish({"test (3.12)": failures.failed_tests(both)})
    yield f"#{guilty.number} has that failure too, and in the same job one of its own."
    project.repo.pick(RELEASE, project.landed["scalar names"])
    project.test_branch(RELEASE)
    yield f"{RELEASE} is repaired."


def pick_lacks_an_earlier_commit(project: Project) -> Story:
    repo, fix, change = project.repo, project.landed["arena overflow"], CHANGES["arena overflow"]
    # The author started from a stale checkout, and settled the conflict by taking main's line.
    taken = {change.path: change.before + change.new + change.after}
    head = repo.write_pick(project.cut_point, fix, "developer", files=taken)
    pull = project.pulls["conflict"] = repo.open_pr(
        RELEASE,
        f"[1.19.0] {fix.title}",
        body=f"Cherry-picks #{fix.number}.",
        head=head,
        branch="pick/arena-overflow",
    )
    earlier = project.landed["arena helper"].number
    yield f"#{pull.number} A pick of #{fix.number} conflicts, because #{earlier} was never picked."


STORIES = (
    checkout_fails_on_the_amd_gpu,
    cuda_matrix_is_cancelled,
    skip_workflow_passes_first,
    known_issue_hits_a_gpu_job,
    release_branch_breaks_and_is_repaired,
    pick_lacks_an_earlier_commit,
)
