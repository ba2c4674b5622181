import sys

import numpy
from envs.tree_env.models import Seedling
from openenv.core.env_server import Environment
from openenv.core.env_server.types import EnvironmentMetadata
from tree_env.models import Age, Tree

from ..models import Grow


class TreeEnvironment(Environment):
    def reset(self, seed=None):
        numpy.random.seed(seed)  # refuses a seed of more than 32 bits
        return Seedling(gradio_is_loaded="gradio" in sys.modules)

    def step(self, action):
        return Tree(leaves=[action.leaf], reward=isinstance(action, Grow))

    @property
    def state(self):
        return Age()

    def get_metadata(self):
        return EnvironmentMetadata(name="A tree", description="It grows.", author="gymd")
