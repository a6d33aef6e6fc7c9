"""Who was shown whom: the log, and the networkx graphs built from it."""
