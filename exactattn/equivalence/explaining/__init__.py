"""What sets two models apart, in their users' words."""
