"""An S3 server on loopback, which records its requests and can be told to refuse some."""

import logging
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

KEY, SECRET = "AKIADUMMYKEYFORTESTS", "dummy-secret-for-tests"
_REFUSAL = f"<Error><Code>AccessDenied</Code><Message>{KEY} may not, with {SECRET}</Message></Error>".encode()


@dataclass
class Store:
    """`refuses` is asked with each request's method and path."""

    environment: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    refuses: object = None


@contextmanager
def s3_server(folder):
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    store, moto = Store(), DomainDispatcherApplication(create_backend_app)

    def serve(request, respond):
        asked = request["REQUEST_METHOD"], request["PATH_INFO"]
        store.requests.append(asked)
        if store.refuses and store.refuses(*asked):
            request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0))
            respond("403 Forbidden", [("Content-Type", "application/xml")])
            return [_REFUSAL]
        return moto(request, respond)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, serve, threaded=True)
    store.environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "no-config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "no-credentials"),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    try:
        yield store
    finally:
        server.shutdown()
        thread.join()
