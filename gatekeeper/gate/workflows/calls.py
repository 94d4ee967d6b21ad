"""Follows a reported job's name through the workflows that call one another."""

from collections.abc import Mapping
from typing import NamedTuple

from gatekeeper.gate.workflows.model import Workflow, WorkflowJob

# GitHub connects no more levels of workflows than this.
MOST_LEVELS = 10


class Place(NamedTuple):
    workflow: Workflow
    job: WorkflowJob
    # The reported name, without those of its callers.
    name: str

    @property
    def called_name(self) -> str:
        """The part of the name that a called workflow gave. Empty if there is none."""
        return self.job.names.called_name(self.name)


def places_of(name: str, path: str, workflows: Mapping[str, Workflow]) -> list[Place]:
    """The job's definition after those of its callers, as far as this repository holds them."""
    places: list[Place] = []
    while name and len(places) < MOST_LEVELS:
        workflow = workflows.get(path)
        if workflow is None or (job := workflow.job_named(name)) is None:
            break
        places.append(Place(workflow, job, name))
        name, path = places[-1].called_name, job.calls.removeprefix("./")
    return places
