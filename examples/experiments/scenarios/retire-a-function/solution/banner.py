import money

FREE_DELIVERY_CENTS = 4950


def banner():
    return f"Free delivery from {money.format_cents(FREE_DELIVERY_CENTS)}"
