"""A gymd server that a test owns."""

import re
import subprocess
import threading


class GymdProcess:
    def __init__(self, binary: str, *args: str) -> None:
        self._command = [binary, "serve", *args, "--addr", "127.0.0.1:0"]
        self.start()

    def start(self) -> None:
        """Start on a new port. Put a Proxy in front to keep one address."""
        self._process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        output = self._process.stdout
        assert output
        log = ""
        for line in output:
            log += line
            if match := re.match(r"serving .* at (http://\S+)", line):
                self.url = match[1]
                threading.Thread(target=output.read, daemon=True).start()
                return
        raise RuntimeError(f"gymd did not start: {log}")

    def close(self) -> None:
        """kill -9"""
        self._process.kill()
        self._process.wait()
