"""A client for gymd and OpenEnv servers. Start with connect or connect_vector."""

from gymd._async import AsyncEnv, connect_async, connect_vector_async
from gymd._errors import BatchError, ConnectionFailed, Error, ServerError
from gymd._messages import Result
from gymd._sync import Env, VectorEnv, connect, connect_vector
from gymd._vector import AsyncVectorEnv

__all__ = [
    "AsyncEnv",
    "AsyncVectorEnv",
    "BatchError",
    "ConnectionFailed",
    "Env",
    "Error",
    "Result",
    "ServerError",
    "VectorEnv",
    "connect",
    "connect_async",
    "connect_vector",
    "connect_vector_async",
]
