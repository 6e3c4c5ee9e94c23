"""What a call to a worker costs, in US dollars."""
