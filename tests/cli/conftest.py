import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support.servers import environment_with


def heed_hangups():
    """Under nohup, the tests' processes would inherit that hangups are ignored."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


class Command:
    """A running `rillfit ...`, with its output and the processes that it started."""

    def __init__(self, arguments, environment):
        self.process = psutil.Popen(
            [sys.executable, "-m", "rillfit", *map(str, arguments)],
            env=environment_with(environment),
            preexec_fn=heed_hangups,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.lines = []
        self.children = []

    def ready(self):
        for line in self.process.stdout:
            self.lines.append(line)
            if address := re.search(r"(http://\S+)/dashboard", line):
                self.children = self.process.children(recursive=True)
                return address[1]
        pytest.fail("".join(self.lines))

    def finish(self):
        return self.process.wait(30), self.process.stdout.read()

    def kill(self):
        for process in [self.process, *self.children]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.communicate()


@pytest.fixture
def rillfit():
    started = []

    def start(*arguments, **environment):
        started.append(Command(arguments, environment))
        return started[-1]

    yield start
    for command in started:
        command.kill()
