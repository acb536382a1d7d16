"""The parts for an encoder of your own. They load no PyTorch."""

from features.encoder import Encoder as Encoder
from features.geometry import Geometry as Geometry
