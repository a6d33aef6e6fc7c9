"""What a living platform adds to Lin et al.'s model. Each mechanism is off by default."""
