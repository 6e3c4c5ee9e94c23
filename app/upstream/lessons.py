"""What a worker's refusals have shown about the requests that it takes."""


class Lessons:
    """One worker's."""
