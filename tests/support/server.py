"""An HTTP server on a free loopback port that stops at once. `serve_forever` only polls for the order to stop."""

import socket
import threading
from http.server import ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self._stopping = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopping = True
        with socket.socket() as waker:
            waker.connect(self.server_address)
            self._thread.join()
        self.server_close()

    def _serve(self):
        while not self._stopping:
            self.handle_request()
