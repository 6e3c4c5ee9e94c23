"""What is known of the workers: their tiers, their health, and how far each is trusted."""
