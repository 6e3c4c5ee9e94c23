"""One replica's connection to Redis, and how long each exchange over it may take."""

import asyncio
import secrets

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from app.config.values import ConfigError

DOWN = (RedisError, OSError)
"""What an exchange raises when Redis is out of reach, or too slow."""

# All guesses. A Redis on the same network answers within milliseconds.
TIMEOUT_S = 2
_SLOWEST_BYTES_PER_S = 2**18
_CONNECTIONS = 32


def deadline(size: int = 0) -> asyncio.Timeout:
    """For an exchange of this many bytes. A fixed timeout would take a slow link for a dead one."""
    return asyncio.timeout(TIMEOUT_S + size / _SLOWEST_BYTES_PER_S)


class Link:
    def __init__(self, url: str) -> None:
        self.redis = _client(url)
        self.replica = secrets.token_hex(8)
        # Channels span a server's databases, and deployments on different databases must stay apart.
        self.to_all = f"mesh.board.{self.redis.connection_pool.connection_kwargs.get('db', 0)}"

    def to(self, replica: str) -> str:
        """The channel that only this replica listens to."""
        return f"{self.to_all}.{replica}"

    async def other_replicas(self) -> set[str]:
        """Those that are connected, frozen ones included. A client that only watches is not counted."""
        async with deadline():
            channels = await self.redis.pubsub_channels(self.to("*"))
        names = (name.decode() if isinstance(name, bytes) else name for name in channels)
        return {name.rpartition(".")[2] for name in names} - {self.replica}


def _client(url: str) -> Redis:
    try:
        # A burst of look-ups queues for a connection, where the default pool would fail them.
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=TIMEOUT_S,
            socket_timeout=None,  # `deadline` takes its place
            socket_connect_timeout=TIMEOUT_S,
            # One immediate retry replaces a connection that went stale when Redis restarted.
            retry=Retry(NoBackoff(), 1),
        )
        # This opens no socket, and is where an unknown option shows.
        pool.make_connection()  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, RedisError):
        # The library's own words may quote the password.
        raise ConfigError(
            "server.redis_url: its port or an option is not valid (in a password, write / ? # as %2F %3F %23)"
        ) from None
    return Redis.from_pool(pool)
