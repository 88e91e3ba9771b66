"""OAuth for remote servers. The SDK does the protocol; a run only uses and refreshes what a login stored."""

import shlex
from urllib.parse import urlsplit

from mcp.client import oauth

from planloom.common.settings import LOGINS_FOLDER, SHORTEST_SECRET, Settings
from planloom.errors import PlanloomError, SignInNeeded, UsageError
from planloom.tools.mcp.config import ResolvedConfig

NOTE_SECONDS = 30 * 86_400
USE_A_TOKEN = "If it takes a token instead, put that in its entry's `headers`."


class Store(oauth.FileOAuthStore):
    """The SDK's file of mode 600. Each token that passes through is redacted from then on."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, settings.home / LOGINS_FOLDER
        super().__init__(self._folder, encryption_key=None)

    async def get(self, key: oauth.StoreKey) -> str | None:
        value = await super().get(key) if self._folder.exists() else None  # most servers need no file
        self._redact(key, value)
        return value

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        self._redact(key, value)
        return await super().compare_and_set(key, expected, value, ttl)

    async def note(self, name: str) -> str | None:
        return await self.get(oauth.StoreKey(kind="planloom_note_1", id=name))

    async def keep_note(self, name: str, text: str) -> None:
        """Keeps other text that is as private as a token, for a later process."""
        key = oauth.StoreKey(kind="planloom_note_1", id=name)
        await self.compare_and_set(key, await self.get(key), text, NOTE_SECONDS)

    def _redact(self, key: oauth.StoreKey, value: str | None) -> None:
        if key.kind == "tokens" and value and (held := oauth.StoredTokens.model_validate_json(value).tokens):
            found = (held.access_token, held.refresh_token, held.client and held.client.client_secret)
            self._settings.add_secrets([each for each in found if each and len(each) >= SHORTEST_SECRET])


class Login:
    """One server's sign-in. Tokens are stored by URL, so another server of the same name gets none."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self.store = name, Store(settings)
        self._app = oauth.OAuthApp("planloom", store=self.store)

    def auth(self, config: ResolvedConfig) -> oauth.UserAuth | None:
        """None if the entry brings its own credentials, which the SDK's would replace."""
        has_own = "authorization" in map(str.lower, config.headers) or "@" in urlsplit(config.url).netloc
        return None if has_own or config.command else self._auth(config.url)

    async def refusal(self, config: ResolvedConfig, error: BaseException) -> SignInNeeded:
        """Also notes what the server asked for, so that the command needs only its name."""
        server = f"The MCP server '{self._name}'"
        if not isinstance(error, oauth.OAuthError):
            return SignInNeeded(f"{server} refused its token (HTTP 401). Check the `headers` of its entry.")
        challenge = getattr(error, "challenge", None) or oauth.Challenge(server_url=config.url)
        await self.store.keep_note(f"server {self._name}", challenge.model_dump_json())
        is_known = await self._auth(config.url).get_tokens()
        cause = f"refused the sign-in ({str(error).rstrip('.')})" if is_known else "needs a sign-in"
        advice = f"Run `planloom mcp-login {shlex.quote(self._name)}`. {USE_A_TOKEN}"
        return SignInNeeded(config.redact(f"{server} {cause}. {advice}"))

    async def sign_in(self, url: str | None) -> str:
        """Opens the browser, and returns the server's host. Without `url`, the last refusal gives it."""
        url, challenge = await self._target(url)
        try:
            await oauth.authorize_in_browser(self._auth(url), challenge)
        except oauth.PreRegistrationRequiredError:
            raise PlanloomError(
                f"'{self._name}' admits only programs that were registered with it by hand. {USE_A_TOKEN}"
            ) from None
        except oauth.OAuthError as error:
            raise PlanloomError(f"The sign-in to '{self._name}' failed: {str(error).rstrip('.')}.") from None
        return urlsplit(url).hostname or ""

    async def sign_out(self, url: str | None) -> None:
        await self._auth((await self._target(url))[0]).delete_tokens()

    async def _target(self, url: str | None) -> tuple[str, oauth.Challenge | None]:
        if noted := await self.store.note(f"server {self._name}"):
            challenge = oauth.Challenge.model_validate_json(noted)
            if url in (None, challenge.server_url):
                return challenge.server_url, challenge
        if url is None:
            raise UsageError(f"No MCP server '{self._name}' has asked for a sign-in. Add --mcp FILE.json.")
        return url, None

    def _auth(self, url: str) -> oauth.UserAuth:
        try:
            return self._app.auth(url, user_id="local")
        except (ValueError, oauth.OAuthError):
            raise UsageError(f"The `url` of '{self._name}' is not a valid web address.") from None
