def format_cents(cents, currency="EUR"):
    return f"{cents // 100}.{cents % 100:02} {currency}"


def show(euros):
    """Deprecated: use format_cents."""
    return format_cents(round(euros * 100))
