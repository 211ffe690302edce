"""The robot contract and its back ends."""
