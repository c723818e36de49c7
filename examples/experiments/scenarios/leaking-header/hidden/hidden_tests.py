import unittest

from client import private_request, public_request


class Hidden(unittest.TestCase):
    def test_requests_share_nothing(self):
        first, second = private_request("/a", "one"), private_request("/a", "two")
        self.assertEqual(first["headers"], {"accept": "text/plain", "x-user": "one"})
        self.assertEqual((second["headers"]["x-user"], second["retries"]), ("two", 0))
        self.assertEqual(public_request("/b"), {"path": "/b", "retries": 3, "headers": {"accept": "text/plain"}})
