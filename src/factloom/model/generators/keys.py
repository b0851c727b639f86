"""Which key and headers belong to which service. A service is a host and a port."""

import os
import re
from urllib.parse import SplitResult, urlsplit

from factloom.errors import UserError

KEY_VARIABLE = "FACTLOOM_API_KEY"
_USUAL_PORTS = {"http": 80, "https": 443}
_OPENAI = "https://api.openai.com"
_OPENAI_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


def is_endpoint(description: object) -> bool:
    return "://" in str(description)


def split_endpoint(description: str) -> tuple[str, SplitResult]:
    """Return the model and the address of MODEL@URL."""
    model, at, address = description.partition("@http")
    if not (model and at):
        raise UserError("An endpoint is given as MODEL@URL, such as mine@http://127.0.0.1:8000/v1.")
    try:
        url = urlsplit(f"http{address}")
        _ = url.port
    except ValueError as error:
        raise UserError(f"The address for {model} is not valid: {error}.") from None
    if url.scheme not in _USUAL_PORTS or not url.hostname:
        raise UserError(f"The address for {model} must begin with http:// or https:// and a host.")
    return model, url


def require_own_keys(*descriptions: object) -> None:
    """Take all the models that one command names, before it asks any of them."""
    urls = [split_endpoint(str(each))[1] for each in descriptions if is_endpoint(each)]
    variables = sorted(set(map(_own_variable, urls)))
    is_unclear = len(variables) > 1 and not all(each in os.environ for each in variables)
    if is_unclear and _header_value(KEY_VARIABLE):
        raise UserError(
            f"This command names {len(variables)} services, and {KEY_VARIABLE} does not say whose "
            f"it is. Unset it, and give each service that needs a key its own: "
            f"{', '.join(variables)}."
        )


def key_variable(url: SplitResult) -> str:
    """The variable that holds this service's key, or would."""
    own = _own_variable(url)
    return KEY_VARIABLE if own not in os.environ and _header_value(KEY_VARIABLE) else own


def key_for(url: SplitResult) -> str:
    return _header_value(key_variable(url))


def account_headers(url: SplitResult) -> dict[str, str]:
    """They say whom OpenAI bills, and are empty but for the address that its own client uses."""
    meant = urlsplit(os.environ.get("OPENAI_BASE_URL") or _OPENAI)
    is_meant = _own_variable(url) == _own_variable(meant)
    return {
        header: _header_value(name) if is_meant else "" for name, header in _OPENAI_HEADERS.items()
    }


def _own_variable(url: SplitResult) -> str:
    """A hyphen is doubled, so that api-a.com does not get the key of api.a.com."""
    service = url.netloc.rpartition("@")[2].removesuffix(f":{_USUAL_PORTS.get(url.scheme)}")
    return re.sub(r"\W", "_", f"{KEY_VARIABLE}_{service}".replace("-", "__")).upper()


def _header_value(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise UserError(f"{variable} has a character that cannot be sent. Copy it again.")
    return value
