"""Which of a new config's changes a running gateway can take."""

from app.config.settings import Settings
from app.config.values import ConfigError, is_loopback

# The socket, and the connections to Redis and to the journal, are opened once.
_NEED_A_RESTART = (("server", "host"), ("server", "port"), ("server", "redis_url"), ("journal", "url"))


def as_far_as_reloadable(running: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """The settings to serve, and the names of those that stay as they were. Raises `ConfigError`."""
    unchanged = []
    for name, key in _NEED_A_RESTART:
        in_force, section = getattr(getattr(running, name), key), getattr(new, name)
        if getattr(section, key) != in_force:
            unchanged.append(f"{name}.{key}")
            new = new.model_copy(update={name: section.model_copy(update={key: in_force})})
    if not new.needs_key and not is_loopback(new.server.host):
        raise ConfigError("the gateway is open to other machines until it restarts, so it needs keys")
    return new, unchanged
