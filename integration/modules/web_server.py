"""The web server that network.yml talks to. It runs on each twin, on loopback and on a Unix socket."""

import gzip
import json
import re
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer, UnixStreamServer

TEXT = b"hello\n"
CERTIFICATES = """cd /tmp; key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
openssl req -x509 $key -subj /CN=authority -keyout authority.key -out authority.pem
openssl req -x509 $key -subj /CN=localhost -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
  -addext subjectAltName=DNS:localhost,DNS:api.launchpad.net -addext basicConstraints=CA:FALSE
openssl req -x509 $key -subj /CN=localhost -keyout own.key -out own.pem"""
ARCHIVE: tuple[int, dict[str, str], bytes] = (200, {}, b'{"signing_key_fingerprint": "0123456789ABCDEF"}')


class Handler(BaseHTTPRequestHandler):
    def page(self, body: str) -> tuple[int, dict[str, str], bytes]:
        headers = sorted((name.lower(), value) for name, value in self.headers.items())
        echo = json.dumps({"method": self.command, "path": self.path, "headers": headers, "body": body})
        echo = re.sub(r'", "\d+"', '", "N"', echo) if "boundary" in echo else echo
        echo = re.sub(r"=+\d{19}==|[0-9a-f]{32,40}", "BOUNDARY", echo)
        pages = {
            "/echo": (200, {"Content-Type": "application/json"}, echo.encode()),
            "/text": (304, {}, b"") if self.headers["If-Modified-Since"] else (200, {"Set-Cookie": "a=1"}, TEXT),
            "/moved": (302, {"Location": "text", "Set-Cookie": "b=2; Path=/"}, b""),
            "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(TEXT, mtime=0)),
            "/keys": (200, {}, b"ssh-rsa FFF served\n"),
            "/1.0/~ann/+archive/tools": ARCHIVE,
            "/1.0/~ann/+archive/ppa": ARCHIVE,
            "/sums": (200, {}, b"b1946ac92492d2347c6235b4d2611184  ./text\n"),
            "/private": (200, {}, TEXT)
            if self.headers["Authorization"] == "Basic YW5uOnNlc2FtZQ=="
            else (401, {"WWW-Authenticate": 'Basic realm="r"'}, b"who?"),
        }
        return pages.get(self.path.split("?")[0], (404, {}, b"not here"))

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def answer(self) -> None:
        status, headers, body = self.page(self.read_body().decode())
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = answer


class Ftp(StreamRequestHandler):
    """Gives TEXT for any name."""

    def handle(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as passive:
            high, low = divmod(passive.getsockname()[1], 256)
            answers = {"USER": "230 in", "TYPE": "200 ok", "CWD": "250 ok", "PWD": '257 "/"', "RETR": "226 sent"}
            answers |= {"PASV": f"227 (127,0,0,1,{high},{low})", "QUIT": "221 bye"}
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                verb = line.decode().split()[0]
                if verb == "RETR":
                    self.wfile.write(b"150 here (%d bytes)\r\n" % len(TEXT))
                    with passive.accept()[0] as data:
                        data.sendall(TEXT)
                self.wfile.write(answers.get(verb, "502 unknown").encode() + b"\r\n")


def serve_securely(port: int, identity: str, only_cipher: str | None = None) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"/tmp/{identity}.pem", f"/tmp/{identity}.key")
    if only_cipher:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(only_cipher)
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever).start()


if __name__ == "__main__":
    subprocess.run(CERTIFICATES, shell=True, check=True)
    threading.Thread(target=ThreadingTCPServer(("127.0.0.1", 21), Ftp).serve_forever).start()
    serve_securely(443, "server")
    serve_securely(8443, "server")
    serve_securely(8444, "own", "ECDHE-ECDSA-AES128-SHA256")
    threading.Thread(target=UnixStreamServer("/tmp/web.sock", Handler).serve_forever).start()
    ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
