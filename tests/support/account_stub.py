"""Adds the providers' account services to the model stub, for subscription log-ins with made-up tokens.

The port serves plain HTTP, TLS from a throwaway authority, and CONNECT, which it answers itself and forwards nowhere.
"""

import base64
import json
import socket
import ssl
import time

import trustme

from support.model_stub import Handler, ModelStub
from support.real_clis import add_settings
from support.world import write

HOSTS = ("127.0.0.1", "*.googleapis.com", "*.claude.com", "*.anthropic.com")
REFRESHED = "made-up-and-refreshed"
CREDENTIALS = {"claude": ".claude/.credentials.json", "codex": ".codex/auth.json", "gemini": ".gemini/oauth_creds.json"}


def unsigned_jwt(expires_in):
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}
    claims = {"exp": int(time.time()) + expires_in, "email": "user@example.com", "https://api.openai.com/auth": account}
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in ({"alg": "none"}, claims))
    return b".".join((*parts, b"none")).decode()


class AccountHandler(Handler):
    def setup(self):
        if self.request.recv(1, socket.MSG_PEEK) == b"\x16":
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.setup()
        self.close_connection = False

    def do_GET(self):
        if self.path.endswith("/accounts/check"):
            origin = self.server.url.replace("http:", "https:")
            account = {"id": "account", "workspace_backend_origin": origin, "account_routing_override": "NO_CONSTRAINT"}
            self.send(200, json.dumps({"default_account_id": "account", "accounts": [account]}))
        elif self.path.endswith("/responses"):  # a WebSocket
            self.server.closing.wait(self.server.websocket_delay)
            self.send(426, "")
        elif self.path.endswith("/userinfo"):
            self.send(200, json.dumps({"email": "user@example.com"}))
        else:
            self.fail(404)

    def do_POST(self):
        if not self.path.endswith(("/token", "/tokeninfo")):
            super().do_POST()
            return
        self.server.token_requests.append(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        if self.path.endswith("/token") and self.server.refusal:
            self.send(*self.server.refusal)
            return
        access_token = unsigned_jwt(3600) if "codex" in self.path else f"sk-ant-oat01-{REFRESHED}"
        tokens = {"access_token": access_token, "refresh_token": REFRESHED, "expires_in": 3600, "token_type": "Bearer"}
        self.send(200, json.dumps({**tokens, "id_token": unsigned_jwt(3600), "scope": "user:inference user:profile"}))


class AccountStub(ModelStub):
    """A model stub that also serves log-ins and refreshes tokens.

    Set `refusal` to a status and a body to have it refuse each refresh.
    """

    handler = AccountHandler

    def __init__(self):
        super().__init__()
        self.authority = trustme.CA()
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.authority.issue_cert(*HOSTS).configure_cert(self.tls)
        self.token_requests = []
        self.refusal = None
        self.websocket_delay = 0

    def handle_error(self, request, client_address):
        """Ignore a failed connection: a CLI also tries hosts that have no certificate here."""

    def log_in(self, world, *, expires_in=3600):
        """Replace the keys that `real_clis.connect` wrote with subscription log-ins."""
        home = world.user_home
        authority = write(home / "authority.pem", self.authority.cert_pem.bytes().decode())
        expiry = int((time.time() + expires_in) * 1000)
        world.env |= {"HTTPS_PROXY": self.url, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": str(authority)}

        claude = {"accessToken": "sk-ant-oat01-made-up", "refreshToken": "made-up", "expiresAt": expiry}
        claude |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
        write(home / CREDENTIALS["claude"], {"claudeAiOauth": claude})
        write(home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": self.url}})

        token = unsigned_jwt(expires_in)
        codex = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "account"}
        last_refresh = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        write(home / CREDENTIALS["codex"], {"auth_mode": "chatgpt", "last_refresh": last_refresh, "tokens": codex})
        backend = f"{self.url.replace('http:', 'https:')}/backend-api/"
        addresses = f'openai_base_url = "{backend}codex"\nchatgpt_base_url = "{backend}"'
        write(home / ".codex/config.toml", f"{addresses}\nfeatures.enable_request_compression = false\n")
        world.env["CODEX_CA_CERTIFICATE"] = str(authority)
        world.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{self.url}/codex/token"

        gemini = {"access_token": "made-up", "refresh_token": "made-up", "expiry_date": expiry}
        write(home / CREDENTIALS["gemini"], gemini)
        write(home / ".gemini/.env", "GEMINI_MODEL=gemini-stub\n")
        write(home / ".gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}})
        world.env |= {"CODE_ASSIST_ENDPOINT": self.url, "METADATA_SERVER_DETECTION": "none"}

        (home / ".qwen/.env").unlink(missing_ok=True)
        provider = {"id": "qwen-stub", "baseUrl": f"{self.url}/v1", "envKey": "BAILIAN_CODING_PLAN_API_KEY"}
        plan = {"modelProviders": {"openai": [provider]}, "env": {provider["envKey"]: "made-up"}}
        add_settings(home / ".qwen/settings.json", {**plan, "model": {"name": "qwen-stub"}})
