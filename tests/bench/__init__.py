"""The benchmark: mrhost beside the fastest tools for the same work, with equal answers."""
