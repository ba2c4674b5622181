"""Builds its server in its lifespan. With tree.py, it imports its models under four names."""

from contextlib import asynccontextmanager

from fastapi import FastAPI
from models import Age, Grow, Seedling, Tree
from openenv.core.env_server import HTTPEnvServer
from server.tree import TreeEnvironment


@asynccontextmanager
async def lifespan(app):
    HTTPEnvServer(
        TreeEnvironment, Grow, Tree, env_name="tree", state_cls=Age, reset_observation_cls=Seedling
    ).register_routes(app)
    yield


app = FastAPI(lifespan=lifespan)
