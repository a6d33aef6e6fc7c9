"""What a scenario can say, and how its keys are addressed and checked."""
