def page_count(total, size):
    """How many pages it takes to show `total` items. An empty list still has its one page."""
    return max((total + size - 1) // size, 1)


def page(items, number, size):
    """Pages are numbered from 1."""
    if not 1 <= number <= page_count(len(items), size):
        raise IndexError(number)
    return items[(number - 1) * size : number * size]
