import re


def seconds(text):
    """Such as "90s" or "1h30m". Raises ValueError for anything else."""
    parts = re.fullmatch(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?", text)
    if not (text and parts):
        raise ValueError(text)
    return sum(int(count or 0) * size for count, size in zip(parts.groups(), (3600, 60, 1)))
