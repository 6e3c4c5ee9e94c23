from hypothesis import settings

# Property tests are seeded and quick, so a failure in CI is the same failure on a laptop.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")
