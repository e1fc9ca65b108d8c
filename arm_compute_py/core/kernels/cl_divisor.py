"""The `Divisor` of `cl_kernels/divisor.h`."""


def divisor(value: int) -> tuple[int, int, int]:
    """Granlund and Montgomery's multiplier, less its 33rd bit, as the `int` with the same bits."""
    shift = (value - 1).bit_length()
    multiplier = (((1 << shift) - value) << 32) // value + 1
    return value, multiplier - (multiplier >> 31 << 32), shift
