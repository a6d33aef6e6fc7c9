"""Which settings meet some targets: history matching, with an emulator of each target."""
