"""What the sheet says under a key. Only the worst few doubts are loud."""

from refpipe.core.blocking import Key
from refpipe.results.palette import WARNING
from refpipe.results.result import Result

QUIET = (150, 150, 150)


def key_flags(result: Result, key: Key) -> tuple[list[str], tuple[int, int, int]]:
    """Return its remarks, and their colour."""
    worst = [
        f"CHECK {rank}: {check.part}"
        for rank, check in enumerate(result.blocking.worst_checks, 1)
        if check.start <= key.frame <= check.end
    ]
    unsure = [f"unsure of {' '.join(key.doubts)}" if key.doubts else "unsure"] * key.doubtful
    return [
        *(worst or unsure),
        *["weak silhouette"] * (key.frame in result.unreadable),
    ], WARNING if worst else QUIET
