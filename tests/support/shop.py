"""A small Python project whose test fails, and the edit that mends it."""

from support.scripted import Call

PRICE = "\ufeffdef total(price, count):\r\n    return price + count\r\n"
TEST = """import unittest

from shop.price import total


class Total(unittest.TestCase):
    def test_three(self):
        self.assertEqual(total(2, 3), 6)

    def test_two(self):
        self.assertEqual(total(2, 2), 4)
"""
FILES = {"src/shop/__init__.py": "", "src/shop/price.py": PRICE, "tests/test_price.py": TEST}
VERIFY = "PYTHONPATH=src python3 -m unittest discover tests"
MENDED = PRICE.replace("+", "*")


def edit(old="price + count", new="price * count", path="src/shop/price.py"):
    return Call("edit_file", path=path, old=old, new=new)
