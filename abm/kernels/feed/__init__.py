"""The policy as chances, and the exact samplers that draw from it."""
