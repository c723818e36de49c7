DEFAULTS = {"retries": 3, "headers": {"accept": "text/plain"}}


def options(headers=None, **others):
    merged = dict(DEFAULTS)
    merged.update(others)
    merged["headers"] = DEFAULTS["headers"] | (headers or {})
    return merged
