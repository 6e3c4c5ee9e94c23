"""Firefox on a phone's screen, driven over WebDriver BiDi. Playwright needs a newer Firefox than Debian's."""

import asyncio
import contextlib
import itertools
import json
import re

import aiohttp

from tests.support.gateway import eventually
from tests.support.programs import require

# With no names resolved, its own calls home fail at once and the gateway's address still works.
_OFFLINE = 'user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n'


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count()
        self.errors = []

    async def start(self):
        await self._call("session.new", capabilities={})
        await self._call("session.subscribe", events=["log.entryAdded"])
        self._context = (await self._call("browsingContext.create", type="tab"))["context"]
        screen = {"width": 390, "height": 844}
        await self._call("browsingContext.setViewport", context=self._context, viewport=screen)

    async def goto(self, url):
        await self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    async def evaluate(self, expression):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        outcome = await self._call("script.evaluate", target={"context": self._context}, **script)
        assert outcome["type"] == "success", outcome
        return json.loads(outcome["result"]["value"])

    async def texts(self, selector):
        return await self.evaluate(f"[...{_all(selector)}].map((node) => node.textContent)")

    async def shows(self, selector, texts):
        async def shown():
            return await self.texts(selector) == texts

        with contextlib.suppress(TimeoutError):
            await eventually(shown)
        assert await self.texts(selector) == texts

    async def tap(self, selector):
        """With a finger, on the first element that matches, once there is one."""
        await eventually(lambda: self.texts(selector))
        await self.evaluate(f"{_all(selector)}[0].scrollIntoView({{ block: 'center' }})")
        box = await self.evaluate(f"{_all(selector)}[0].getBoundingClientRect()")
        middle = {"x": round(box["x"] + box["width"] / 2), "y": round(box["y"] + box["height"] / 2)}
        steps = [{"type": "pointerMove", **middle}, *({"type": t, "button": 0} for t in _PRESS)]
        finger = {"type": "pointer", "id": "finger", "parameters": {"pointerType": "touch"}, "actions": steps}
        await self._call("input.performActions", context=self._context, actions=[finger])

    async def _call(self, method, **params):
        await self._socket.send_json({"id": next(self._ids), "method": method, "params": params})
        while (message := await self._socket.receive_json(timeout=60))["type"] == "event":
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


_PRESS = ("pointerDown", "pointerUp")


def _all(selector):
    return f"document.querySelectorAll({json.dumps(selector)})"


@contextlib.asynccontextmanager
async def firefox(profile):
    (profile / "user.js").write_text(_OFFLINE)
    log = profile / "log"
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *(require("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", profile),
            *("--remote-debugging-port", "0"),
            stdout=output,
            stderr=output,
        )
    try:
        await eventually(lambda: "ws://" in log.read_text(), within_s=90)
        address = re.search(r"ws://\S+", log.read_text())[0]
        async with aiohttp.ClientSession() as http, http.ws_connect(f"{address}/session") as socket:
            tab = Tab(socket)
            await tab.start()
            yield tab
    finally:
        process.terminate()
        await process.wait()
