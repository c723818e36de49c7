DEFAULTS = {"retries": 3, "headers": {"accept": "text/plain"}}


def options(headers=None, **others):
    merged = dict(DEFAULTS)
    merged.update(others)
    merged["headers"].update(headers or {})
    return merged
