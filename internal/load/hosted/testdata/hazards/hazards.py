"""A Gymnasium environment whose action names something awkward to do."""

import _thread
import asyncio
import ctypes
import logging
import mmap
import os
import random
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import uuid

import gymnasium
import numpy as np
from gymnasium import spaces

AT_IMPORT = random.Random(1)
UNSEEDED, NESTED = np.random.default_rng(), [np.random.RandomState(1)]
SOURCE = open(__file__, "rb", buffering=0)  # noqa: SIM115


def in_scratch(name):
    return os.path.join(os.environ["SCRATCH"], name)


class Hazards(gymnasium.Env):
    of_class = random.Random()

    def __init__(self, greeting=""):
        self.action_space = spaces.Text(20)
        self.observation_space = spaces.Text(999, min_length=0)
        self.greeting, self.loop = greeting, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.own, self.legacy = random.Random(seed), np.random.RandomState(1)
        return self.greeting + str(options or ""), {}

    def step(self, action):
        self.info = {}
        return str(getattr(self, action)() or ""), 1.0, False, False, self.info

    def draw(self):
        streams = (random, np.random, self.np_random, self.own, self.legacy, AT_IMPORT)
        return " ".join(str(stream.random()) for stream in streams)

    def imported(self):
        streams = (AT_IMPORT, UNSEEDED, NESTED[0], self.of_class)
        return " ".join(str(stream.random()) for stream in streams)

    def read(self):
        return SOURCE.read(5)

    def wait(self):
        self.loop = self.loop or asyncio.new_event_loop()
        return self.loop.run_until_complete(asyncio.to_thread(str, "awaited"))

    def blas(self):
        return (np.ones((300, 300)) @ np.ones((300, 300)))[0, 0]

    def log(self):
        logging.getLogger("hazards").addHandler(logging.FileHandler(in_scratch("log")))

    def thread(self):
        threading.Thread(target=time.sleep, args=(60,), name="ticker").start()

    def native(self):
        _thread.start_new_thread(time.sleep, (60,))

    def database(self):
        self.held = sqlite3.connect(in_scratch("rows.db"))
        self.held.execute("create table if not exists t (x)")

    def reopened(self):
        with open(in_scratch("notes.txt"), "w") as file:
            file.write("state")

    def connection(self):
        self.held = socket.socketpair()

    def memory(self):
        self.held = mmap.mmap(-1, 4096)

    def daemon(self):
        script = "setsid sleep 60 >/dev/null 2>&1 & echo $!"
        return int(subprocess.check_output(script, shell=True))

    def pid(self):
        return os.getpid()

    def illegal(self):
        raise ValueError(f"that square is taken, {random.random() < 2}")

    def leak(self):
        print("the key is", os.environ["KEY"])
        raise KeyError(os.environ["KEY"])

    def crash(self):
        ctypes.string_at(0)

    def leave(self):
        os._exit(3)

    def hang(self):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        print("hanging")
        while True:
            pass

    def sleep(self):
        time.sleep(60)

    def work(self):
        until = time.process_time() + 0.05
        while time.process_time() < until:
            pass

    def hoard(self):
        self.held = bytes(500 << 20)

    def flood(self):
        return "x" * (65 << 20)

    def power(self):
        self.info["power"] = 10**5000

    def chatter(self):
        print('{"fault": "no"}\n\udc80' * 3)
        return repr(sys.stdin.read())


class Unrepeatable(gymnasium.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Text(32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return uuid.uuid4().hex, {}

    def step(self, action):
        return "over", 0.0, True, False, {}


gymnasium.register("Hazards-v0", Hazards, disable_env_checker=True)
gymnasium.register("Unrepeatable-v0", Unrepeatable)
