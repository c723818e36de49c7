from money import show


def receipt(lines):
    rows = [f"{name}: {show(cents / 100)}" for name, cents in lines]
    return "\n".join([*rows, f"Total: {show(sum(cents for _, cents in lines) / 100)}"])
