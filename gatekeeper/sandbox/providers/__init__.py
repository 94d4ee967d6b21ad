"""Loopback stand-ins for Azure Pipelines, Jenkins, CircleCI and Buildkite, with one Python API."""

from gatekeeper.sandbox.providers.azure import Azure
from gatekeeper.sandbox.providers.buildkite import Buildkite
from gatekeeper.sandbox.providers.builds import Build
from gatekeeper.sandbox.providers.circleci import CircleCI
from gatekeeper.sandbox.providers.jenkins import Jenkins
from gatekeeper.sandbox.providers.site import Fault, StandIn

__all__ = ["Azure", "Build", "Buildkite", "CircleCI", "Fault", "Jenkins", "StandIn"]
