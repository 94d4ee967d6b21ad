"""Tells a release line's upkeep from changes to the product, which a later line may want too."""

import re

_UPKEEP = re.compile(
    r"^(?:\[[^\]]*\] ?)*(?:(?:rel|release|version): "
    r"|(?:\w+(?:\(\w+\))?: )?(?:bump\w* |(?:release|cut|prep\w*)"
    r"(?: (?:for|the|further|release|version))* v?\d+\.\d))"
    r"|\b(?:version bump|back to dev\w*|release notes|release[ -](?:branch )?only)\b"
    r"|\b(?:increment|update|set)s? (?:the )?version(?: to\b| number| string|$)",
    re.IGNORECASE,
)
_BESIDE_THE_PRODUCT = re.compile(
    r"""
    (?:^|/)(?:\.|(?:docs?|documentation|tests?|e2e|testdata|__tests__|examples?|benchmarks?)/)
    | ^(?:testing|ci|tools|scripts?|releases|hack|vendor|requirements|changes|changelogs?|news)[/.]
    | (?:^|/)(?:test_[^/]*|conftest\.py|[^/]*(?:_test|\.test|\.spec)\.\w+)$
    | (?:^|/)(?:_*version_*(?:\.\w+)?|changelog|changes|news|(?:code)?owners|authors)$
    | (?:^|/)go\.(?:mod|sum)$ | ^(?:Makefile|Dockerfile)$
    | (?:\.(?:md|rst|adoc|lock)|-lock\.\w+|(?<!CMakeLists)\.txt)$
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_upkeep(subject: str) -> bool:
    """As a version bump is, which may be made in any file."""
    return bool(_UPKEEP.search(subject))


def is_of_product(path: str) -> bool:
    """Not notes, docs, tests, CI, tooling, a version or pinned dependencies."""
    return not _BESIDE_THE_PRODUCT.search(path)
