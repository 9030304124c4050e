"""What the page was started with. Its tabs share this."""

from typing import NamedTuple

from habitsim.viewer.address import Address
from habitsim.viewer.menu import Menu
from habitsim.viewer.source import Source


class Opening(NamedTuple):
    address: Address  # of a tab that brings none
    scenarios: Menu
    models: Menu
    source: Source = Source()
    introduction: str = ""  # to the rat at that address
