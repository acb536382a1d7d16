"""Models, their training, and the parts for a model of your own. These names load PyTorch."""

from heads.batches import Excerpt as Excerpt
from heads.batches import Vectors as Vectors
from heads.custom.head import Batch as Batch
from heads.custom.head import Head as Head
from heads.custom.head import Sizes as Sizes
from heads.resolver import Inputs as Inputs
from heads.resolver import Resolver as Resolver
from heads.trainer import Stage as Stage
from workflows.model import Model as Model
from workflows.model import load as load
from workflows.train.train import train as train
