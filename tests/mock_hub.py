"""A Hugging Face hub on 127.0.0.1, with the few routes that a download uses."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.revisions = {}  # repository -> revision -> (commit, file name -> bytes)
        self.gated, self.refused_files = set(), set()
        self.requests, self.downloads = [], []  # (path, headers); names of the files sent

    def publish(self, repository, files, revision="main", commit=None):
        commit = commit or hashlib.sha1(b"".join(files.values())).hexdigest()
        entry = commit, files
        self.revisions.setdefault(repository, {}).update({revision: entry, commit: entry})
        return commit


@contextmanager
def running_hub():
    with MockHub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append((path, dict(self.headers)))
        parts = [unquote(part) for part in path.removeprefix("/api/models").split("/")[1:]]
        repository = "/".join(parts[:2])
        if repository not in hub.revisions:
            return self._reply(401, {"X-Error-Code": "RepoNotFound"})
        route, revision, name = parts[2], parts[3], "/".join(parts[4:])
        if revision not in hub.revisions[repository]:
            return self._reply(404, {"X-Error-Code": "RevisionNotFound"})
        commit, files = hub.revisions[repository][revision]
        if route == "revision":
            return self._reply(200, {}, json.dumps({"id": repository, "sha": commit}).encode())
        if route == "tree":
            entries = [
                {"type": "file", "path": each, "size": len(data), "oid": "0" * 40}
                for each, data in files.items()
            ]
            return self._reply(200, {}, json.dumps(entries).encode())
        if repository in hub.gated:  # anyone may list a gated repository's files
            return self._reply(401, {"X-Error-Code": "GatedRepo"})
        if name in hub.refused_files:
            return self._reply(403, {})
        if name not in files:
            return self._reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        if self.command == "GET":
            hub.downloads.append(name)
        etag = f'"{hashlib.sha1(files[name]).hexdigest()}"'
        return self._reply(200, {"X-Repo-Commit": commit, "ETag": etag}, files[name])

    do_HEAD = do_POST = do_GET

    def _reply(self, status, headers, body=b""):
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
