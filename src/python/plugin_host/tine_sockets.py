"""What differs between the sockets of Linux and of macOS. See `process/system`."""
from __future__ import annotations

import os
import socket
import struct
import sys

# macOS may take a socket that only a message still holds for garbage, so the sender waits until it has arrived.
needs_receipts = False

# Python has no names for these options of macOS.
SOL_LOCAL, LOCAL_PEERCRED, LOCAL_PEERPID = 0, 1, 2


def send_files(connection: socket.socket, files: list[int]) -> None:
    socket.send_fds(connection, [b"\n"], files)
    if needs_receipts:
        connection.recv(1)


def receive_files(connection: socket.socket) -> list[int]:
    byte, files, _, _ = socket.recv_fds(connection, 1, 3)
    for file in files:
        os.set_inheritable(file, False)
    if byte and needs_receipts:
        connection.sendall(byte)
    return files


def user_at(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # An xucred starts with its version and the user.
        return int(struct.unpack_from("II", connection.getsockopt(SOL_LOCAL, LOCAL_PEERCRED, 76))[1])
    return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


def process_at(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        return connection.getsockopt(SOL_LOCAL, LOCAL_PEERPID)
    return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
