"""The ways to sign in that this gateway offers."""

from urllib.parse import urlsplit

from cardclash_gateway.identity.oidc.provider import Provider
from cardclash_gateway.settings import GatewaySettings
from cardclash_proto.v1 import account_pb2 as api


class SignInOptions:
    def __init__(self, settings: GatewaySettings) -> None:
        self.guests = settings.allow_guests
        self.passwords = settings.allow_passwords
        self.provider = None
        issuer, client_id = settings.oidc_issuer, settings.oidc_client_id
        if issuer and client_id:
            self.provider = Provider(issuer, client_id, settings.oidc_ca_file)
        self._name = settings.oidc_name or urlsplit(issuer or "").hostname

    def as_message(self) -> api.SignInOptions:
        options = api.SignInOptions(guests=self.guests, passwords=self.passwords)
        if provider := self.provider:
            told = options.provider
            told.issuer, told.client_id = provider.issuer, provider.client_id
            told.name = self._name or ""
            if endpoints := provider.endpoints:
                told.authorization_endpoint = endpoints.authorization
                told.token_endpoint = endpoints.token
        return options

    def page_may_call(self) -> str:
        """The one address at the provider that the web client fetches, as a CSP source."""
        if self.provider is None:
            return ""
        if endpoints := self.provider.endpoints:
            return endpoints.token.partition("?")[0]
        # Another gateway may have told the page the endpoint, which is most often on this host.
        issuer = urlsplit(self.provider.issuer)
        return f"{issuer.scheme}://{issuer.netloc}"
