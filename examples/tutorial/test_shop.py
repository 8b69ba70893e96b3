import unittest

import prices
import shipping


class Shop(unittest.TestCase):
    """The tests that the shop has when the tutorial begins."""

    def test_total(self):
        assert prices.total([1, 2]) == 3

    def test_shipping(self):
        assert shipping.shipping(80) == 0
