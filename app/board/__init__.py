"""The result board and the review queue: what others can see of turns, and do about them."""
