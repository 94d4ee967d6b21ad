"""Merges three texts line by line, with the libgit2 that pygit2 has loaded.

pygit2's own wrapper takes only files that are stored on disk, raises on text that is not UTF-8,
and cuts it at a NUL.
"""

import ctypes
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_ushort, c_void_p

from pygit2 import _pygit2
from pygit2.enums import MergeFavor
from pygit2.errors import check_error

from gatekeeper.picks.objects import MergedText
from gatekeeper.picks.scratch import OURS, THEIRS

libgit2 = ctypes.CDLL(_pygit2.__file__)


class _Input(ctypes.Structure):
    _fields_ = (
        ("version", c_uint),
        ("text", c_char_p),
        ("size", c_size_t),
        ("path", c_char_p),
        ("mode", c_uint),
    )


class _Options(ctypes.Structure):
    _fields_ = (
        ("version", c_uint),
        ("base_label", c_char_p),
        ("our_label", c_char_p),
        ("their_label", c_char_p),
        ("favor", c_int),
        ("flags", c_uint),
        ("marker_size", c_ushort),
    )


class _Result(ctypes.Structure):
    _fields_ = (
        ("clean", c_uint),
        ("path", c_void_p),
        ("mode", c_uint),
        ("text", c_void_p),
        ("size", c_size_t),
    )


def merge_lines(base: bytes, ours: bytes, theirs: bytes, favor: MergeFavor) -> MergedText:
    inputs = [byref(_Input(1, text, len(text))) for text in (base, ours, theirs)]
    options, result = _Options(1, b"base", OURS, THEIRS, favor), _Result()
    check_error(libgit2.git_merge_file(byref(result), *inputs, byref(options)))
    try:
        return MergedText(bool(result.clean), ctypes.string_at(result.text, result.size))
    finally:
        libgit2.git_merge_file_result_free(byref(result))
