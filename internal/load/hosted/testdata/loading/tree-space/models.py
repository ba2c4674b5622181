from openenv.core.env_server import Action, Observation, State
from pydantic import BaseModel


class Leaf(BaseModel):
    size: int


class Grow(Action):
    leaf: Leaf
    then: "Grow | None" = None


class Tree(Observation):
    reward: float
    leaves: list[Leaf]


class Seedling(Observation):
    gradio_is_loaded: bool


class Age(State):
    years: int = 0
