import unittest

from pager import page, page_count


class Hidden(unittest.TestCase):
    def test_counts(self):
        self.assertEqual([page_count(total, 10) for total in (0, 1, 10, 11, 20)], [1, 1, 1, 2, 2])

    def test_pages(self):
        self.assertEqual(page([], 1, 10), [])
        self.assertEqual(page(list(range(11)), 2, 10), [10])
        self.assertRaises(IndexError, page, list(range(20)), 3, 10)
