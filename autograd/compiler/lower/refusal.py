"""How a lowering declines a step."""


class NoLowering(Exception):
    """This step stays a call to NumPy."""
