"""The stock components that go beyond Lin et al.'s model. Each is off by default."""
