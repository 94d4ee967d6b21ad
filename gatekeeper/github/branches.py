"""Branches and tags, who pushed to them, and the checks that they require."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Annotated

from gatekeeper.github import pages
from gatekeeper.github.errors import Forbidden, NotFound
from gatekeeper.github.models import Model, NullIsEmpty, Sha, Text, Time, at
from gatekeeper.github.paths import Subject, segments


class Branch(Model):
    name: str
    sha: Sha = at("commit.sha")
    protected: bool = False


class Tag(Model):
    name: str
    sha: Sha = at("commit.sha")


class Activity(Model):
    # push, force_push, branch_creation, branch_deletion, pr_merge or merge_queue_merge.
    kind: str = at("activity_type")
    ref: str
    before: str
    after: str
    timestamp: Time
    login: Text = at("actor.login", "")


@dataclass(frozen=True, slots=True)
class RequiredCheck:
    name: str
    # The only App whose check counts. None if any source will do.
    app_id: int | None = None
    # None for classic branch protection.
    ruleset_id: int | None = None


class _Requirement(Model):
    context: str
    app_id: int | None = None
    integration_id: int | None = None

    def check(self, ruleset_id: int | None = None) -> RequiredCheck:
        pinned = self.app_id or self.integration_id
        return RequiredCheck(self.context, None if pinned == -1 else pinned, ruleset_id)


class _Protection(Model):
    enforcement_level: Text = ""
    checks: Annotated[tuple[_Requirement, ...], NullIsEmpty] = ()
    contexts: Annotated[tuple[str, ...], NullIsEmpty] = ()


class _ProtectedBranch(Branch):
    classic: _Protection | None = at("protection.required_status_checks", None)


class _Rule(Model):
    ruleset_id: int | None = None
    checks: tuple[_Requirement, ...] = at("parameters.required_status_checks", ())


class Branches(Subject):
    def get(self, name: str) -> Branch:
        return self._get(name)

    def tip(self, name: str) -> str:
        return self.get(name).sha

    def all(self, protected: bool = False) -> list[Branch]:
        query = {"protected": "true" if protected else None}
        return list(pages.each(self._http, Branch, f"{self._root}/branches", query))

    def tags(self) -> list[Tag]:
        return list(pages.each(self._http, Tag, f"{self._root}/tags"))

    def activity(
        self, branch: str, limit: int = 100, since: datetime | None = None
    ) -> list[Activity]:
        """The newest pushes to a branch, newest first. Empty where GitHub keeps no record.

        They end with the last one before `since`.
        """
        ref = f"refs/heads/{branch}"
        listed = pages.each(self._http, Activity, f"{self._root}/activity", {"ref": ref})
        found = []
        with suppress(NotFound):
            for entry in (each for each in islice(listed, limit) if each.ref in (ref, branch)):
                found.append(entry)
                if since and entry.timestamp < since:
                    break
        return found

    def required_checks(self, branch: str) -> list[RequiredCheck]:
        """From the active rulesets and from classic protection."""
        return [*self._ruleset_checks(branch), *self._classic_checks(branch)]

    def _get(self, name: str) -> _ProtectedBranch:
        return self._http.get(_ProtectedBranch, f"{self._root}/branches/{segments(name)}")

    def _ruleset_checks(self, branch: str) -> Iterator[RequiredCheck]:
        path = f"{self._root}/rules/branches/{segments(branch)}"
        try:
            for rule in pages.each(self._http, _Rule, path):
                yield from (required.check(rule.ruleset_id) for required in rule.checks)
        except NotFound:
            return
        except Forbidden as error:
            # A private repository on the free plan can have no rulesets.
            if "upgrade to" not in error.reason.lower():
                raise

    def _classic_checks(self, name: str) -> Iterator[RequiredCheck]:
        # The branch itself shows them, without the administration permission.
        branch = self._get(name)
        classic = branch.classic or (self._protection(name) if branch.protected else None)
        if classic and classic.enforcement_level != "off":
            yield from (required.check() for required in classic.checks)
            named = {required.context for required in classic.checks}
            yield from (RequiredCheck(each) for each in classic.contexts if each not in named)

    def _protection(self, name: str) -> _Protection | None:
        path = f"{self._root}/branches/{segments(name)}/protection/required_status_checks"
        try:
            return self._http.get(_Protection, path)
        except (NotFound, Forbidden):
            return None
