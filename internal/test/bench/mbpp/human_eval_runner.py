"""Grades the samples on standard input as human-eval's own command does, and prints the cost."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from human_eval.evaluation import check_correctness


def grade(sample: dict[str, str]) -> bool:
    # The runner ends each program with a call of check, which MBPP may define for itself.
    test = sample["test"] + "\ndef check(_): pass"
    problem = {**sample, "prompt": "", "test": test, "entry_point": "None"}
    return bool(check_correctness(problem, sample["completion"], timeout=10)["passed"])


samples = json.load(sys.stdin)
start, start_cpu = time.monotonic_ns(), sum(os.times()[:4])
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    passed = list(pool.map(grade, samples))
cpu = round(1e9 * (sum(os.times()[:4]) - start_cpu))
json.dump({"passed": passed, "wall": time.monotonic_ns() - start, "cpu": cpu}, sys.stdout)
