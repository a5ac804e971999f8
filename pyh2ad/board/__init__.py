"""A board on a serial link, real or simulated."""

from pyh2ad.board.client import Board
from pyh2ad.board.errors import BoardError, LinkError
from pyh2ad.board.records import Block, Description
from pyh2ad.board.scene import Scene, Source
from pyh2ad.board.simulated import SimulatedBoard, ordinary_flaws, simulated_board
from pyh2ad.board.stream import Stream

__all__ = [
    "Block",
    "Board",
    "BoardError",
    "Description",
    "LinkError",
    "Scene",
    "SimulatedBoard",
    "Source",
    "Stream",
    "ordinary_flaws",
    "simulated_board",
]
