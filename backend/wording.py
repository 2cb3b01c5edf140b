"""Names and numbers within a sentence."""

from collections.abc import Iterable, Sequence


def quoted(name: str, width: int = 40) -> str:
    """A name or value from the user's data, cut to fit in a sentence."""
    name = " ".join(name[: 4 * width].split())
    return f"'{name if len(name) <= width else name[: width - 1] + '…'}'"


def listed(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(fraction: float | None, digits: int = 1) -> str:
    return "-" if fraction is None else f"{fraction:.{digits}%}"


def with_interval(fraction: float | None, bounds: Sequence[float] | None) -> str:
    return percent(fraction) + (f" ({100 * bounds[0]:.1f} to {100 * bounds[1]:.1f})" if bounds else "")


def on_processes(device: str, processes: int) -> str:
    """A run's device, with the number of its processes where the name does not tell that."""
    return device if processes == device.count(",") + 1 else f"{device} in {processes} processes"
