"""An action whose schema refers to enums, and to a type that holds itself."""

from enum import Enum, IntEnum

from openenv.core.env_server import Action, Environment, Observation, State
from pydantic import BaseModel


class Heading(Enum):
    NORTH = "north"
    SOUTH = "south"


class Gear(IntEnum):
    LOW = 1
    HIGH = 2


class Route(BaseModel):
    x: int
    then: list["Route"]


class Drive(Action):
    heading: Heading
    route: Route
    gear: Gear | None = None


class Report(Observation):
    text: str


class Robot(Environment[Drive, Report, State]):
    def reset(self) -> Report:
        return Report(text="Drive to the depot.")

    def step(self, action: Drive) -> Report:
        return Report(
            text=f"{action.heading.value} to {action.route.x} in gear {action.gear.value}"
        )

    @property
    def state(self) -> State:
        return State()
