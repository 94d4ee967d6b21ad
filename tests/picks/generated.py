"""Seeded changes that edit, move, delete and retype the same few files."""

import random

from tests.picks.repos import EXECUTABLE, FILE, SYMLINK, Special

PATHS = ["p", "p.c", "p/q", "d/f", "d/g", "d/s/f", "d/s/h", "e/f", "e/s/h", "e/n", "top", "d"]


def fits(files, path):
    return not any(f"{path}/".startswith(f"{o}/") or o.startswith(f"{path}/") for o in files)


def new_file(rng):
    # Few names, so that files are often equal or alike; repeated lines make diffs ambiguous.
    name = rng.choice("abcde")
    lines = (rng.choice(["}", "", f"{name}{n}"]) if n % 4 == 0 else f"{name}{n}" for n in range(16))
    return Special(FILE, "".join(f"{line}\n" for line in lines))


def mutated(rng, files):
    files = dict(files)
    for _ in range(rng.randint(1, 3)):
        path, other = rng.choice(sorted(files) or ["top"]), rng.choice(PATHS)
        file = files.pop(path, None) or new_file(rng)
        action = rng.choice(["edit"] * 4 + ["move", "move", "add", "delete", "folder", "mode"])
        if action == "edit" and file.mode != SYMLINK:
            lines, at = file.content.splitlines(keepends=True), rng.randrange(16)
            lines[at : at + rng.randint(0, 2)] = rng.choice([[], ["}\n"], [f"{rng.random()}\n"]])
            file = file._replace(content="".join(lines))
        elif action == "mode":
            file = rng.choice([file._replace(mode=EXECUTABLE), Special(SYMLINK, other)])
        if action != "delete":
            files[other if action == "move" and fits(files, other) else path] = file
        if action == "add" and fits(files, other):
            files[other] = new_file(rng)
        if action == "folder":
            old, new = rng.choice(["d/", "d/s/", "e/"]), rng.choice(["x/", "y/s/"])
            files = {(new + p[len(old) :] if p.startswith(old) else p): f for p, f in files.items()}
    return files


def generated(seed):
    rng, base = random.Random(seed), {}
    for path in rng.sample(PATHS, 6):
        if fits(base, path):
            base[path] = new_file(rng)
    return base, *(dict.fromkeys(base) | mutated(rng, base) for _ in range(2))
