"""Instruction counts, by callgrind. Run it through .ci/instructions.

A count is the difference between a long and a short run, for each iteration, so start-up is left out.
The long run's profile stays in target/contestants/, for `callgrind_annotate`.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

RECORD = Path(".ci/instructions.txt")
TARGET = Path("target/contestants")
MANIFEST = ["--manifest-path", "benches/contestants/Cargo.toml"]
ALLOWED_RISE = 0.03


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def is_service(case):
    return case.startswith("exchange-")


def build(cases):
    """Builds one package at a time, or they would share their dependencies' features."""
    packages = {}
    for case in cases:
        package = "service" if is_service(case) else "contestants"
        packages.setdefault(package, set()).add(f"--bin={re.split('[ +]', case)[0]}")
    for package, binaries in packages.items():
        output("cargo", "build", "--quiet", "--release", *MANIFEST, "--target-dir", TARGET, "-p", package, *binaries)


def syn_source():
    """The input of the syn workload."""
    packages = json.loads(output("cargo", "metadata", "--format-version=1", *MANIFEST))["packages"]
    syn = next(it for it in packages if it["name"] == "syn" and it["version"].startswith("3."))
    return str(Path(syn["manifest_path"]).with_name("src") / "expr.rs")


def run(case, length, source):
    """The instructions and the iterations of one whole run."""
    contestant, workload = case.split(" ", 1)
    binary, _, setting = contestant.partition("+")
    profile = TARGET / f"callgrind.{case}".replace(" ", ",")
    first, *rest = workload.split()
    arguments = [first, str(length), *rest] if is_service(case) else [workload, "count", str(length)]
    printed = output(
        *["valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}"],
        *[TARGET / "release" / binary, *arguments],
        env={"PATH": os.environ["PATH"], "BENCH_SETTING": setting, "BENCH_SOURCE": source},
    )
    instructions = int(re.search(r"^summary: (\d+)", profile.read_text(), re.M)[1])
    return instructions, length if is_service(case) else int(printed)


def count(case, source):
    lengths = (100, 600) if is_service(case) else (1, 2) if case.endswith((" syn", " naga")) else (10, 40)
    short, long = (run(case, length, source) for length in lengths)
    return (long[0] - short[0]) / (long[1] - short[1])


def main(*words):
    is_update = "--update" in words
    words = [word for word in words if word != "--update"]
    text = RECORD.read_text()
    recorded = {case: float(figure) for figure, case in re.findall(r"^ *([\d.]+) +(.*)$", text, re.M)}
    cases = [case for case in recorded if not words or any(word in case for word in words)]
    if not cases:
        sys.exit(f"no case in {RECORD} has such a word")
    build(cases)
    source, risen = syn_source(), 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for case, figure in zip(cases, pool.map(lambda case: count(case, source), cases)):
            change = figure / recorded[case] - 1
            risen += change >= ALLOWED_RISE
            print(f"{'RISEN' if change >= ALLOWED_RISE else 'ok   '} {figure:12.1f} {change:+7.1%}  {case}", flush=True)
            text = re.sub(rf"^ *[\d.]+ +{re.escape(case)}$", f"{figure:12.1f}  {case}", text, flags=re.M)

    tools = f"# Counted with {output('rustc', '--version').strip()} and {os.confstr('CS_GNU_LIBC_VERSION')}."
    if is_update:
        RECORD.write_text(re.sub(r"^# Counted with .*", tools, text, flags=re.M))
    elif risen:
        advice = "" if tools in text else " They were recorded with other tools: run --update before your change."
        sys.exit(f"{risen} of {len(cases)} counts have risen by {ALLOWED_RISE:.0%} or more.{advice}")


if __name__ == "__main__":
    main(*sys.argv[1:])
