from money import format_cents


def receipt(lines):
    rows = [f"{name}: {format_cents(cents)}" for name, cents in lines]
    return "\n".join([*rows, f"Total: {format_cents(sum(cents for _, cents in lines))}"])
