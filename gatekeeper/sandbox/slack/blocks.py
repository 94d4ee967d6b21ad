"""Block Kit's limits."""

from collections.abc import Iterator
from typing import Any

Block = dict[str, Any]

MAX_BLOCKS = 50
# Slack documents no limit on the whole, but has refused messages of about this length.
MAX_TOTAL_TEXT = 13_000
MAX_FIELDS = MAX_CONTEXT_ELEMENTS = 10
MAX_ACTIONS = 25
TEXT_TYPES = ("mrkdwn", "plain_text")


def texts(node: object) -> Iterator[str]:
    """Every piece of text in a block or a list of blocks, in order."""
    if isinstance(node, dict) and node.get("type") in TEXT_TYPES:
        yield str(node.get("text", ""))
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from texts(child)


def problems(blocks: object) -> Iterator[str]:
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        yield "blocks must be a list of objects"
        return
    if len(blocks) > MAX_BLOCKS:
        yield f"no more than {MAX_BLOCKS} blocks are allowed"
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    if len(set(ids)) < len(ids) or any(len(each) > 255 for each in ids):
        yield "each block_id must be unique, and at most 255 characters"
    for index, block in enumerate(blocks):
        yield from (f"{problem} [json-pointer:/blocks/{index}]" for problem in _of_block(block))


def _of_block(block: Block) -> Iterator[str]:
    kind = block.get("type")
    if kind == "header":
        yield from _of_text(block.get("text"), 150, ("plain_text",))
    elif kind == "section":
        yield from _of_section(block)
    elif kind in ("context", "actions"):
        most = MAX_CONTEXT_ELEMENTS if kind == "context" else MAX_ACTIONS
        if not 0 < len(block.get("elements", [])) <= most:
            yield f"must have 1 to {most} elements"
        for element in block.get("elements", []):
            yield from _of_element(element)
    elif kind not in ("divider", "image", "markdown", "rich_text"):
        yield f"unsupported type: {kind}"


def _of_section(block: Block) -> Iterator[str]:
    fields = block.get("fields", [])
    if "text" in block or not fields:
        yield from _of_text(block.get("text"), 3000)
    if len(fields) > MAX_FIELDS:
        yield f"no more than {MAX_FIELDS} fields are allowed"
    for field in fields:
        yield from _of_text(field, 2000)
    if "accessory" in block:
        yield from _of_element(block["accessory"])


def _of_element(element: Block) -> Iterator[str]:
    if element.get("type") in TEXT_TYPES:
        yield from _of_text(element, 3000)
    elif element.get("type") == "button":
        yield from _of_text(element.get("text"), 75, ("plain_text",))
        if len(element.get("url", "")) > 3000:
            yield "a button's url must be at most 3000 characters"


def _of_text(text: object, most: int, types: tuple[str, ...] = TEXT_TYPES) -> Iterator[str]:
    if not isinstance(text, dict) or text.get("type") not in types:
        yield f"needs a text object of type {' or '.join(types)}"
    elif not 0 < len(text.get("text", "")) <= most:
        yield f"text must have 1 to {most} characters"
