"""A commander in one rule. Try `gunsnap match examples/commander.py:TurnAndFight turner --setup escort`."""

import numpy as np

from sim_app.core.orders import Order
from sim_app.pilots.registry import load_pilot

make_cadet = load_pilot("cadet")


class TurnAndFight:
    """The protected aircraft flies home, but turns on a bandit that is close and pointing at it."""

    def __init__(self):
        self.cadet = make_cadet()

    def act(self, own, bandit):
        return self.cadet.act(own, bandit)

    def command(self, picture):
        if picture.home_ft is None or len(picture.friends) == 1:
            return [None] * len(picture.friends)
        protected, bandit = picture.friends[1], picture.enemies[0]
        offset_ft = protected.position_ft - bandit.position_ft
        range_ft = np.linalg.norm(offset_ft)
        pointing = offset_ft @ bandit.attitude[:, 0] > 0.4 * range_ft
        if bandit.health > 0 and range_ft < 5000 and pointing:
            return [Order("attack"), Order("attack")]
        return [Order("attack"), Order("fly_to", point_ft=picture.home_ft)]
