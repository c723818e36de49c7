import unittest

from banner import banner
from receipt import receipt


class Hidden(unittest.TestCase):
    def test_the_same_text(self):
        self.assertEqual(receipt([("Tea", 305), ("Pot", 1999)]), "Tea: 3.05 EUR\nPot: 19.99 EUR\nTotal: 23.04 EUR")
        self.assertEqual(banner(), "Free delivery from 49.50 EUR")
