import money

FREE_DELIVERY_EUROS = 49.5


def banner():
    return f"Free delivery from {money.show(FREE_DELIVERY_EUROS)}"
