"""Runs the contenders' programs, never timing two at once.

Compiling takes the Python frameworks far longer than running. So their processes first rehearse
side by side, and when all are idle each in turn is told to time its cells.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from scoring.results import LIMIT_ROW, parse_measurement, selects

ROOT = Path(__file__).resolve().parents[2]
PYTHON_PEERS = ROOT / "benches/peers/python"
sys.path.append(str(PYTHON_PEERS))

from catalogue import FRAMEWORKS, READY  # noqa: E402

PROGRAMS = ("offload", "cuda", *(name for name in FRAMEWORKS if name != "numpy"))
# Their small cells vary by a quarter from one process to the next, so the programs take turns.
LATENCY_ROWS = (
    "tiny",
    "max",
    "scan",
    "pack",
    "pack-masked",
    "transfer-up",
    "transfer-down",
    "dda",
    "descriptor",
)
LARGEST_REPEATED = 10_000_000
# A dozen processes share the cores while they rehearse.
PYTHON_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


class Log:
    """Saves each line as it arrives, so that a run that is cut short keeps what it measured."""

    def __init__(self, file: TextIO) -> None:
        self.lines: list[str] = []
        self._file = file
        self._lock = threading.Lock()

    def add(self, line: str) -> None:
        with self._lock:
            self.lines.append(line)
            print(line, file=self._file, flush=True)


class Process:
    def __init__(
        self, name: str, command: list[str], log: Log, environment: dict[str, str]
    ) -> None:
        self.name = name
        self._log = log
        self._last_words = ""
        self._ready = threading.Event()
        self._stopped = False
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment | dict(os.environ),
            text=True,
            errors="replace",
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        for line in filter(None, map(str.rstrip, self._child.stdout or ())):
            if line == READY:
                self._ready.set()
                continue
            if not line.startswith("#") and not is_measurement(line):
                self._last_words = line[:400]
                line = f"# {self.name}: {self._last_words}"
            self._log.add(line)
        if self._child.stdout:
            self._child.stdout.close()
        self._ready.set()

    def await_rehearsal(self, deadline: float) -> None:
        if not self._ready.wait(max(0, deadline - time.monotonic())):
            self._give_up("still compiling at the time limit")

    def finish(self, limit: float) -> None:
        """Tells the program to go ahead, if it is waiting for that, and waits for its end."""
        if self._stopped:
            return
        start = time.monotonic()
        if self._child.stdin:
            with contextlib.suppress(BrokenPipeError), self._child.stdin as pipe:
                pipe.write("\n")
        try:
            status = self._child.wait(limit)
        except subprocess.TimeoutExpired:
            self._give_up(f"still running after {limit:g} s")
            return
        self.stop()
        if status:
            self._log.add(f"# FAILED {self.name}: exit status {status}. {self._last_words}")
        progress(self.name, start)

    def _give_up(self, reason: str) -> None:
        self.stop()
        self._log.add(f"# FAILED {self.name}: {reason}")

    def stop(self) -> None:
        """Ends the program's own process group, which includes any compile workers."""
        if not self._stopped:
            self._stopped = True
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._reader.join(timeout=5)


def is_measurement(line: str) -> bool:
    try:
        parse_measurement(line)
    except ValueError:
        return False
    return True


def progress(what: str, start: float) -> None:
    print(f"{time.monotonic() - start:5.1f} s  {what}", file=sys.stderr, flush=True)


def binaries(contenders: list[str], rows: list[str]) -> Iterator[tuple[str, Path, list[str]]]:
    if "offload" in contenders:
        packed, by_hand = ROOT / "dist/benches/scoreboard", ROOT / "dist/scoreboard"
        built = filter(Path.exists, (packed, by_hand))
        yield "offload", max(built, key=os.path.getmtime, default=packed), rows
    cuda = ROOT / "dist/peers-cuda"
    if "cuda" in contenders:
        yield "cuda", cuda, rows and [LIMIT_ROW, *rows]
    elif cuda.exists():
        yield LIMIT_ROW, cuda, [LIMIT_ROW]


def python_shards(contenders: list[str], rows: list[str]) -> Iterator[list[str]]:
    """Yields a framework followed by some of its cells."""
    for name, framework in FRAMEWORKS.items():
        cells = framework.cells() if name in contenders else []
        chosen = [cell for cell in cells if selects(rows, cell.partition(":")[0])]
        for first in range(min(framework.processes, len(chosen))):
            yield [name, *chosen[first :: framework.processes]]


def middle_of_rounds(lines: list[str]) -> Iterator[str]:
    """For each contender in each cell, the round with the middle median."""
    rounds: dict[tuple[str, str, str], list[tuple[float, str]]] = {}
    for line in filter(is_measurement, lines):
        row, size, entry = parse_measurement(line)
        rounds.setdefault((row, size, entry.contender), []).append((entry.median, line))
    for timed in rounds.values():
        yield sorted(timed)[len(timed) // 2][1]


def run(contenders: list[str], rows: list[str], limit: float, rounds: int, log: Log) -> None:
    with contextlib.ExitStack() as cleanup:

        def start(name: str, command: list[str], environment: dict[str, str]) -> Process:
            process = Process(name, command, log, environment)
            cleanup.callback(process.stop)
            return process

        def run_binaries(rows: list[str], environment: dict[str, str]) -> None:
            for name, path, arguments in binaries(contenders, rows):
                if path.exists():
                    start(name, [str(path), *arguments], environment).finish(limit)
                else:
                    log.add(f"# FAILED {name}: {path.relative_to(ROOT)} has not been built")

        run_binaries(rows, {})
        if repeated := [row for row in LATENCY_ROWS if selects(rows, row)]:
            for _ in range(rounds - 1):
                run_binaries(repeated, {"SCOREBOARD_LARGEST": str(LARGEST_REPEATED)})
            for line in list(middle_of_rounds(log.lines)):
                log.add(line)

        began = time.monotonic()
        python = [sys.executable, str(PYTHON_PEERS / "main.py"), "--rehearse"]
        workers = [
            start(" ".join(shard), [*python, *shard], PYTHON_ENVIRONMENT)
            for shard in python_shards(contenders, rows)
        ]
        for worker in workers:
            worker.await_rehearsal(began + limit)
        if workers:
            progress("compiling the Python peers", began)
        for worker in workers:
            worker.finish(limit)
