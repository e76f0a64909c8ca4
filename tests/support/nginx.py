"""nginx on loopback, serving a service both at its root and under a prefix."""

import shutil
from pathlib import Path

import httpx
import pytest

from tests.support.servers import Process, free_port, wait_until

PREFIX = "/tools/fit"
UNPACKED = Path(__file__).parents[2] / ".tools/debian/usr/sbin"
SETTINGS = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_max_body_size 0; proxy_set_header Host $http_host;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
    server {{
        listen 127.0.0.1:{port};
        location / {{ proxy_pass {upstream}; }}
        location {prefix}/ {{ proxy_pass {upstream}/; }}
    }}
}}
"""


def find_nginx():
    found = shutil.which("nginx") or shutil.which("nginx", path=UNPACKED)
    return found or pytest.skip("no nginx on PATH")


class Nginx(Process):
    def __init__(self, program, folder, upstream):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = SETTINGS.format(port=port, upstream=upstream, prefix=PREFIX)
        (folder / "nginx.conf").write_text(settings)
        super().__init__([program, "-p", folder, "-c", "nginx.conf", "-e", "errors.log"])

    def wait(self):
        def answers():
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success

        wait_until(answers, tolerating=[httpx.TransportError])
