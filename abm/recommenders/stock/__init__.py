"""The built-in recommenders, and how they are trained."""
