from options import options


def public_request(path):
    return {"path": path, **options()}


def private_request(path, user):
    return {"path": path, **options({"x-user": user}, retries=0)}
