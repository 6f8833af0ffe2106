#!/usr/bin/env python3
"""Run a command with a small non-blocking pipe as its output, and be late to read it."""
import array
import fcntl
import os
import shutil
import subprocess
import sys
import termios
import time

SIZE = 4096


def waiting(pipe: int) -> int:
    count = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, count)
    return count[0]


reader, writer = os.pipe()
fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, SIZE)
os.set_blocking(writer, False)
child = subprocess.Popen(sys.argv[1:], stdout=writer, stderr=writer)
os.close(writer)
while child.poll() is None and not waiting(reader):
    time.sleep(0.05)
# Time for the command to find the pipe full.
time.sleep(0.5)
with open(reader, "rb") as output:
    shutil.copyfileobj(output, sys.stdout.buffer)
sys.exit(child.wait())
