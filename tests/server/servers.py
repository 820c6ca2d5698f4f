"""Servers on a free port of 127.0.0.1, and clients for them."""

import http.client
import json
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import openai
import uvicorn

import asr
from asr.server.addresses import listen, url_of
from tests.signals import SAMPLES

PATH = "/v1/audio/transcriptions"
FORM = {"Content-Type": "multipart/form-data; boundary=edge-of-a-part"}


@contextmanager
def serving(recognizer, **settings):
    config = uvicorn.Config(asr.create_app(recognizer, **settings), log_config=None, ws="none")
    server = uvicorn.Server(config)
    with listen("127.0.0.1", 0, has_key=False) as listener:
        client = Client(url_of(listener), settings.get("api_key"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield client
        finally:
            client.openai.close()
            server.should_exit = True
            thread.join()


def sample(name):
    return (SAMPLES / f"{name}.flac").read_bytes()


def form(file, name="a.flac", **fields):
    parts = [(f'name="{key}"', str(value).encode()) for key, value in fields.items()]
    parts += [(f'name="file"; filename="{name}"', file)] if file is not None else []
    opening = "--edge-of-a-part\r\nContent-Disposition: form-data; {}\r\n\r\n"
    body = b"".join(opening.format(head).encode() + data + b"\r\n" for head, data in parts)
    return body + b"--edge-of-a-part--\r\n"


class Client:
    """OpenAI's client, and plain HTTP for what that would never send."""

    def __init__(self, url, key=None):
        self.url, self.address = url, ("127.0.0.1", urlsplit(url).port)
        self.openai = openai.OpenAI(
            base_url=f"{url}/v1",
            api_key=key or "unused",
            max_retries=0,
            http_client=openai.DefaultHttpxClient(trust_env=False),
        )

    def transcribe(self, file, **fields):
        file = ("a.flac", sample(file)) if isinstance(file, str) else file
        return self.openai.audio.transcriptions.create(file=file, **{"model": "whisper-1"} | fields)

    def request(self, method, path, body=None, headers=None):
        """The status, and the body as JSON if it is that."""
        connection = http.client.HTTPConnection(*self.address)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            is_json = response.getheader("Content-Type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()
        finally:
            connection.close()

    def post(self, body, headers=None, path=PATH):
        return self.request("POST", path, body, FORM | (headers or {}))

    def begin(self, body, length=None):
        """A connection that has sent this much of a request of `length` bytes."""
        connection = socket.create_connection(self.address)
        head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}"
        connection.sendall(
            f"{head}\r\nContent-Type: {FORM['Content-Type']}\r\n\r\n".encode() + body
        )
        return connection

    def requests(self):
        return self.request("GET", "/health")[1]["requests"]


def status_of(connection):
    with connection, connection.makefile("rb") as answer:
        return int(answer.readline().split()[1])
