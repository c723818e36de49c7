"""A disk that is full, for a few lines of a test."""

import resource
from contextlib import contextmanager


@contextmanager
def no_file_beyond(size):
    """The kernel writes what fits and then refuses, as it does when there is no space left."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
