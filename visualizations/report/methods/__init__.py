"""A study's method, as a section of its report and as an ODD description."""
