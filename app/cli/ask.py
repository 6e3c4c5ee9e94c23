"""`meshgate ask`"""

import argparse
import os
from typing import Any

import httpx

from app.cli.show import say, show_votes
from app.errors import UserError


def run(args: argparse.Namespace) -> int:
    if not args.prompt.strip():
        raise UserError("the prompt is empty")
    return ask(args.url, args.prompt, args.model, os.environ.get("MESHGATE_API_KEY", ""))


def ask(url: str, prompt: str, model: str = "mesh", key: str = "", **parameters: Any) -> int:
    base = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
    body = {"model": model, "messages": [{"role": "user", "content": prompt}], **parameters}
    headers = {"authorization": f"Bearer {key.strip()}"} if key.strip() else {}
    try:
        # The gateway ends every turn by its own timeout.
        response = httpx.post(
            f"{base}/v1/chat/completions", json=body, headers=headers, timeout=httpx.Timeout(None, connect=5)
        )
        reply = response.json()
        outcome = (
            reply["choices"][0]["message"]["content"] if response.is_success else reply["error"]["message"]
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(
            f"no gateway answers at {base} ({type(error).__name__}); start one with `meshgate serve`"
        ) from None
    except (ValueError, LookupError, TypeError):
        raise UserError(f"what answers at {base} is not a gateway") from None

    hint = " Set MESHGATE_API_KEY." if response.status_code == httpx.codes.UNAUTHORIZED else ""
    say(outcome if response.is_success else f"Error {response.status_code}: {outcome}{hint}")
    if "mesh" in reply:
        say()
        show_votes(reply["mesh"])
    return 0 if response.is_success else 1
