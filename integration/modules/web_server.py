"""The web server that network.yml talks to. It runs on each twin, on loopback and on a Unix socket."""

import gzip
import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import UnixStreamServer

TEXT = b"hello\n"
CERTIFICATES = """cd /tmp; key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
openssl req -x509 $key -subj /CN=authority -keyout authority.key -out authority.pem
openssl req -x509 $key -subj /CN=localhost -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
  -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"""


class Handler(BaseHTTPRequestHandler):
    def page(self, body: str) -> tuple[int, dict[str, str], bytes]:
        headers = sorted((name.lower(), value) for name, value in self.headers.items())
        echo = json.dumps({"method": self.command, "path": self.path, "headers": headers, "body": body})
        echo = re.sub(r'", "\d+"', '", "N"', echo) if "boundary" in echo else echo
        echo = re.sub(r"=+\d{19}==|[0-9a-f]{40}", "BOUNDARY", echo)
        pages = {
            "/echo": (200, {"Content-Type": "application/json"}, echo.encode()),
            "/text": (304, {}, b"") if self.headers["If-Modified-Since"] else (200, {"Set-Cookie": "a=1"}, TEXT),
            "/moved": (302, {"Location": "text", "Set-Cookie": "b=2; Path=/"}, b""),
            "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(TEXT, mtime=0)),
            "/sums": (200, {}, b"b1946ac92492d2347c6235b4d2611184  ./text\n"),
            "/private": (200, {}, TEXT)
            if self.headers["Authorization"] == "Basic YW5uOnNlc2FtZQ=="
            else (401, {"WWW-Authenticate": 'Basic realm="r"'}, b"who?"),
        }
        return pages.get(self.path.split("?")[0], (404, {}, b"not here"))

    def answer(self) -> None:
        status, headers, body = self.page(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_GET = do_HEAD = do_POST = do_PUT = answer


if __name__ == "__main__":
    subprocess.run(CERTIFICATES, shell=True, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/tmp/server.pem", "/tmp/server.key")
    secure = ThreadingHTTPServer(("127.0.0.1", 8443), Handler)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    threading.Thread(target=secure.serve_forever).start()
    threading.Thread(target=UnixStreamServer("/tmp/web.sock", Handler).serve_forever).start()
    ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
