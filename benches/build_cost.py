#!/usr/bin/env python3
"""Measures what `#[offload]` adds to a user's build, in CPU time."""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
CRATE = PROJECT / "target" / "build-cost"

# The crates repeat these: element-wise, a reduction, a stencil, a pack and an iterator chain.
LOOPS = [
    """
    #[offload]
    for i in 0..x.len() {
        y[i] = a * x[i] + y[i] * SEED.0;
    }""",
    """
    let (mut total, mut top) = (0.0, 0.0f64);
    #[offload(reduce(+: total), reduce(max: top))]
    for i in 0..x.len() {
        let error = (x[i] - y[i]).abs() * SEED.0;
        total += error * error;
        top = top.max(error);
    }
    y[0] = a * total + top;""",
    """
    #[offload]
    for r in 1..n - 1 {
        for c in 1..n - 1 {
            let at = r * n + c;
            y[at] = a * (x[at - 1] + x[at + 1] + x[at - n] + x[at + n]) - SEED.0 * x[at];
        }
    }""",
    """
    let mut kept = 0;
    #[offload(scan(+: kept))]
    for i in 0..x.len() {
        if x[i] > a * SEED.0 {
            y[kept] = x[i].sqrt();
            kept += 1;
        }
    }""",
    """
    #[offload]
    for (to, from) in y.iter_mut().zip(x) {
        *to = if *from < 0.0 { (a * from).exp() } else { from / SEED.0 };
    }""",
]


def function(name: str, body: str) -> str:
    return f"#[offload]\npub fn {name}(x: &[f64], y: &mut [f64], a: f64, n: usize) {{{body}\n}}\n"


def many_loops(count: int) -> str:
    return "".join(
        function(f"f{at}", LOOPS[at % len(LOOPS)].replace("SEED", str(at + 2)))
        for at in range(count)
    )


def long_body(lines: int) -> str:
    steps = "".join(
        f"let t{at + 1} = t{at} * a + x[i + {at % 7}] * {at}.5;\n" for at in range(lines)
    )
    return function(
        "long", f"\n#[offload]\nfor i in 0..n {{\nlet t0 = x[i];\n{steps}y[i] = t{lines};\n}}"
    )


def cargo(*arguments: str) -> float:
    """Runs cargo in the crate, and returns the CPU time that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        ["cargo", *arguments, "-q"],
        cwd=CRATE,
        check=True,
        env={**os.environ, "CARGO_TARGET_DIR": "target"},
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def check(code: str) -> float:
    """The cost of `cargo check` with the dependencies built, and nothing else kept."""
    (CRATE / "src/lib.rs").write_text(f"#![allow(unused)]\nuse offload::offload;\n{code}")
    for kept in (CRATE / "target/debug/incremental").glob("user-*"):
        shutil.rmtree(kept)
    return cargo("check")


def clean_release() -> str:
    (CRATE / "src/lib.rs").write_text(f"#![allow(unused)]\nuse offload::offload;\n{many_loops(1)}")
    shutil.rmtree(CRATE / "target/release", ignore_errors=True)
    seconds = cargo("build", "--release")
    tree = subprocess.check_output(
        ["cargo", "tree", "--prefix=none", "--edges=no-dev"], cwd=CRATE, text=True
    )
    crates = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    return f"A clean release build takes {seconds:.0f} CPU seconds, for {len(crates)} dependencies."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--loops", type=int, nargs="*", default=[100, 1000], help="the crates' numbers of loops"
    )
    parser.add_argument(
        "--lines", type=int, nargs="*", default=[200, 2000], help="the lengths of a single body"
    )
    parser.add_argument(
        "--release", action=argparse.BooleanOptionalAction, default=True, help="time a clean build"
    )
    args = parser.parse_args()

    (CRATE / "src").mkdir(parents=True, exist_ok=True)
    (CRATE / "Cargo.toml").write_text(
        '[package]\nname = "user"\nedition = "2024"\n[workspace]\n[dependencies]\n'
        f"offload-loops = {{ path = {json.dumps(str(PROJECT))} }}\n"
    )
    shutil.copy(PROJECT / "Cargo.lock", CRATE)
    check("")

    print("| `cargo check`, CPU seconds | Without attributes | With | Added |\n|---|--:|--:|--:|")
    crates = [(f"{count:,} loops", many_loops(count)) for count in args.loops]
    crates += [(f"one body of {lines:,} lines", long_body(lines)) for lines in args.lines]
    for name, code in crates:
        plain, offloaded = check(re.sub(r"#\[offload.*\]", "", code)), check(code)
        print(f"| {name} | {plain:.2f} | {offloaded:.2f} | {offloaded - plain:.2f} |", flush=True)
    if args.release:
        print(f"\n{clean_release()}")


if __name__ == "__main__":
    main()
