"""oneDNN, cuDNN and MPS compile or plan anew for each shape of a batch, so sizes are rounded up to a few."""

GPU_BITS = 3  # four sizes in each doubling, with under 25% of padding
CPU_BITS = 5  # under 7%: a CPU pays for its padding


def rounded_up(size: int, bits: int = GPU_BITS) -> int:
    """To a number with so many significant bits."""
    return size + -size % (1 << max(0, size.bit_length() - bits))
