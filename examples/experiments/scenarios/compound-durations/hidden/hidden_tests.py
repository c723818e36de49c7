import unittest

from durations import seconds


class Hidden(unittest.TestCase):
    def test_sound(self):
        self.assertEqual(list(map(seconds, ["90s", "2h", "1h30m", "1h5s", "0s"])), [90, 7200, 5400, 3605, 0])

    def test_unsound(self):
        for text in ("", "5", "h", "5s1m", "1m1m", "1h 5m", "-1s", "1d"):
            self.assertRaises(ValueError, seconds, text)
