"""Studies: arms, sweeps, the runner, the result store and the bundled scenarios."""
