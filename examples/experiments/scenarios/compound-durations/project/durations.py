UNITS = {"s": 1, "m": 60, "h": 3600}


def seconds(text):
    """Such as "90s" or "2h". Raises ValueError for anything else."""
    if not text[:-1].isdigit() or text[-1] not in UNITS:
        raise ValueError(text)
    return int(text[:-1]) * UNITS[text[-1]]
