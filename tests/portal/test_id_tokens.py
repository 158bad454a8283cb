"""The rules for ID tokens, for what a provider publishes, and for the names that come with them."""

import json
import random
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa
from pydantic import ValidationError

from cardclash_gateway.identity import names
from cardclash_gateway.identity.model import Link
from cardclash_gateway.identity.oidc import documents, id_tokens
from cardclash_gateway.identity.oidc.documents import ProviderError
from cardclash_gateway.identity.oidc.id_tokens import IdTokenError
from cardclash_gateway.settings import GatewaySettings
from tests.portal.tokens import CLIENT_ID, ISSUER, Signer, claims

EC = Signer("ec")
RSA = Signer("rsa", rsa.generate_private_key(65537, 2048), "RS256")
PSS = Signer("pss", RSA.private, "PS256")
EDWARDS = Signer("ed", ed25519.Ed25519PrivateKey.generate(), "EdDSA")
NOW_S = int(time.time())


def keys_of(*jwks):
    return documents.read_keys(json.dumps({"keys": jwks}).encode())


KEYS = keys_of(EC.jwk, RSA.jwk | {"alg": "RS256"}, PSS.jwk, EDWARDS.jwk)


def verified(text):
    token = id_tokens.read(text, ISSUER, CLIENT_ID, NOW_S)
    id_tokens.check_signature(token, KEYS)
    return token


def signed(signer=EC, header=None, **changes):
    return signer.token(header, **{"iat": NOW_S, "exp": NOW_S + 300} | changes)


def with_header(token, **header):
    return (
        jwt.utils.base64url_encode(json.dumps(header).encode()).decode() + token[token.index(".") :]
    )


GOOD = {
    **{signer.algorithm: signed(signer) for signer in (EC, RSA, PSS, EDWARDS)},
    "no key id": signed(header={}),
    "one of two audiences": signed(aud=["other", CLIENT_ID], azp=CLIENT_ID),
    "a clock that is ahead": signed(iat=NOW_S + 59, nbf=NOW_S + 59),
    "a clock that is behind": signed(exp=NOW_S - 59),
    "a name that is no text": signed(name={"first": "Ada"}),
}
SAME_TIME = claims(iat=NOW_S, exp=NOW_S + 300)
BAD = [
    ("format", "", "not a signed JWT"),
    ("format", "é.é.é", "not a signed JWT"),
    ("format", with_header(signed(), alg="ES256", kid=["ec"]), "not a signed JWT"),
    ("format", signed(header={"kid": "ec", "typ": "at+jwt"}), "access token"),
    ("format", signed(events={}), "another type"),
    ("algorithm", jwt.encode(SAME_TIME, None, "none"), "algorithm 'none'"),
    ("algorithm", jwt.encode(SAME_TIME, RSA.jwk["n"], "HS256", {"kid": "rsa"}), "'HS256'"),
    ("algorithm", with_header(signed(), alg=["ES256"]), "algorithm ['ES256']"),
    ("algorithm", signed(PSS, {"kid": "rsa"}), "PS256, unlike its key"),
    ("algorithm", signed(EC, {"kid": "rsa"}), "ES256, unlike its key"),
    ("issuer", signed(iss=ISSUER + "/"), "issuer 'https://id.example/'"),
    ("issuer", signed(iss=None), "issuer None"),
    ("audience", signed(aud="cardclash-2"), "audience 'cardclash-2', not 'cardclash'"),
    ("audience", signed(aud=None), "audience None"),
    ("audience", signed(aud=["other", CLIENT_ID], azp="other"), "issued to another"),
    ("time", signed(exp=NOW_S - 61), "expired 61 s ago"),
    ("time", signed(iat=NOW_S + 61), "iat is 61 s in the future"),
    ("time", signed(nbf=NOW_S + 61), "nbf is 61 s in the future"),
    *(("time", signed(exp=exp), "in exp") for exp in (None, "soon", float("nan"), 10**400)),
    ("time", signed(iat=None), "in iat"),
    *(("subject", signed(sub=sub), "subject") for sub in (None, "", 7, "a" * 256, "a\0", "\ud800")),
    ("key", signed(Signer("new")), "does not list, 'new'"),
    ("signature", signed(Signer("ec")), "signature"),
    ("signature", signed().rpartition(".")[0] + ".", "signature"),
    ("signature", signed(Signer("own"), {"jwk": Signer("own").jwk}), "signature"),
]


@pytest.mark.parametrize("case", GOOD)
def test_a_good_token_names_its_user(case):
    assert verified(GOOD[case]).link == Link(ISSUER, "ada")


@pytest.mark.parametrize(("cause", "token", "words"), BAD, ids=[case[0] for case in BAD])
def test_a_bad_token_is_refused_with_its_cause(cause, token, words):
    with pytest.raises(IdTokenError) as refusal:
        verified(token)
    assert refusal.value.cause == cause
    assert words in str(refusal.value)


def test_a_damaged_token_is_refused_and_is_never_a_bug():
    chance, good = random.Random(1), signed(RSA)
    for _ in range(500):
        # Not the last character, some of whose bits are padding.
        at = chance.randrange(len(good) - 1)
        other = chance.choice([c for c in "Aa0.-_=é" if c != good[at]])
        with pytest.raises(IdTokenError):
            verified(good[:at] + other + good[at + 1 :])


def test_keys_that_are_of_no_use_are_left_out_and_spoil_no_other():
    weak = Signer("weak", rsa.generate_private_key(65537, 1024), "RS256")
    useless = [
        weak.jwk,
        RSA.jwk | {"use": "enc"},
        RSA.jwk | {"alg": "HS256"},
        RSA.jwk | {"n": 5},
        EC.jwk | {"x": EC.jwk["y"]},
        {"kty": "oct", "k": "c2VjcmV0"},
        {"kty": ["RSA"]},
        None,
    ]
    assert [key.id for key in keys_of(*useless, EDWARDS.jwk)] == ["ed"]
    with pytest.raises(ProviderError, match="no signing key"):
        keys_of(*useless)
    with pytest.raises(ProviderError, match="at most 50"):
        keys_of(*[EC.jwk] * 51)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"issuer": "https://other.example"}, "another issuer"),
        ({"jwks_uri": None}, "jwks_uri"),
        ({"jwks_uri": "http://id.example/keys"}, "jwks_uri"),
        ({"jwks_uri": "http://127.0.0.1/keys"}, "no TLS"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "authorization_endpoint"),
        ({"token_endpoint": f"{ISSUER}/token; script-src *"}, "token_endpoint"),
        ({"token_endpoint": f"{ISSUER}/token\n"}, "token_endpoint"),
    ],
)
def test_a_discovery_document_cannot_lead_just_anywhere(change, words):
    good = dict.fromkeys(("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri"), ISSUER)
    assert documents.read_endpoints(json.dumps(good).encode(), ISSUER).keys == ISSUER
    with pytest.raises(ProviderError, match=words):
        documents.read_endpoints(json.dumps(good | change).encode(), ISSUER)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"oidc_issuer": ISSUER}, "go together"),
        ({"oidc_issuer": "http://id.example", "oidc_client_id": "a"}, "https://"),
    ],
)
def test_half_a_provider_or_one_without_tls_is_a_wrong_setting(settings, words):
    with pytest.raises(ValidationError, match=words):
        GatewaySettings(**settings)


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (["<b>Ada</b>"], "<b>Ada</b>"),
        (["Ada\n\u202eLove\0lace\ud800"], "Ada Lovelace"),
        (["Augusta Ada King, Countess of Lovelace"], "Augusta Ada King, Countess of Lo"),
        (["ada@mail.example", "House", " ", "ada"], "ada"),
        (["Blib Bot"], None),
    ],
)
def test_a_name_from_elsewhere_is_mended_or_passed_over(given, name):
    assert names.first_usable(given) == name


def test_whatever_name_is_taken_from_elsewhere_passes_our_rules():
    chance = random.Random(2)
    letters = "aé字😀 \t\0\u0301\u200d\u202e\u3164\ud800\ue000\U000e0001"
    for _ in range(500):
        text = "".join(chance.choices(letters, k=chance.randrange(80)))
        if name := names.first_usable([text]):
            assert names.display_name(name.encode().decode()) == name
