"""A disk that is full, for a few lines of a test."""

from contextlib import contextmanager

import pytest


@contextmanager
def no_file_beyond(size):
    """The kernel writes what fits and then refuses, as it does when there is no space left."""
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
