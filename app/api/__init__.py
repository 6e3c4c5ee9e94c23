"""The HTTP face of the gateway. Routes parse, call the engine and render."""
