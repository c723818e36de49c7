def format_cents(cents, currency="EUR"):
    return f"{cents // 100}.{cents % 100:02} {currency}"
