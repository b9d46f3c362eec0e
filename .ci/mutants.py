"""Mutation tests of the ledger. Run it through .ci/mutants; it needs Python 3.11.

All mutants go into one scratch copy, each behind a switch, so there is one build. A run with none
switched on shows how long each model takes, and which mutants it reaches in its race.
"""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

LEDGER = Path("src/ledger")

# What each ordering becomes when an operation loses one of its effects.
WEAKER = {
    "acquire": {"Acquire": "Relaxed", "AcqRel": "Release"},
    "release": {"Release": "Relaxed", "AcqRel": "Acquire"},
    "seq_cst": {"SeqCst": "AcqRel"},
}

SWITCH = """
pub(crate) fn is_broken(mutant: usize) -> bool {
    thread_local! {
        static CHOSEN: Option<usize> = std::env::var("MUTANT").ok().map(|it| it.parse().unwrap());
        static REACHED: [Cell<bool>; 1024] = const { [const { Cell::new(false) }; 1024] };
    }
    if is_racing() && !REACHED.with(|reached| reached[mutant].replace(true)) {
        println!("reached {mutant}");
    }
    CHOSEN.with(|chosen| *chosen == Some(mutant))
}
"""


@dataclass
class Mutant:
    name: str
    file: str
    edits: list  # (start, end, the expression in its place)
    model: str | None = None
    excuse: str | None = None


def source(file):
    """The file with its comments blanked, so that positions stay."""
    return re.sub(r"//.*", lambda comment: " " * len(comment[0]), (LEDGER / file).read_text())


def functions(text):
    """Each function's name, start and end, without those that only tests use."""
    for head in re.finditer(r"^( *)(?:pub\S* )?(?:const |unsafe )*fn (\w+)", text, re.M):
        if not text[: head.start()].rstrip().endswith("#[cfg(test)]"):
            yield head[2], head.start(), text.find(f"\n{head[1]}}}", head.start())


def orderings(file):
    """A mutant for each fence, and for each effect of each other line that orders anything."""
    text = source(file)
    if re.search(r"Ordering::[{*]|use .*Ordering::", text):
        sys.exit(f"{file}: spell out each Ordering::, so that it can be found")
    counts = Counter()
    for function, start, end in functions(text):
        lines = re.compile(r"^.*Ordering::(?!Relaxed).*$", re.M).finditer(text, start, end)
        for line in lines:
            counts[function] += 1
            name = f"{file} {function} {counts[function]}"
            if fence := re.compile(r"\bfence\(.*?\)").search(text, *line.span()):
                yield Mutant(f"{name} fence", file, [(*fence.span(), "()")])
                continue
            found = list(re.compile(r"Ordering::(\w+)").finditer(text, *line.span()))
            for effect, weaker in WEAKER.items():
                edits = [(*it.span(), f"Ordering::{weaker[it[1]]}") for it in found if it[1] in weaker]
                if edits:
                    yield Mutant(f"{name} {effect}", file, edits)


def step(name, entry):
    file, function, _ = name.split(" ", 2)
    text = source(file)
    code = re.compile(r"\s*".join(map(re.escape, re.findall(r"\w+|\S", entry["code"]))))
    spans = [span for found, *span in functions(text) if found == function]
    matches = [match for span in spans for match in code.finditer(text, *span)]
    if len(matches) != 1:
        sys.exit(f"{name}: its code is there {len(matches)} times; update .ci/mutants.toml")
    edits = [(*matches[0].span(), entry["becomes"])]
    return Mutant(name, file, edits, entry.get("model"), entry.get("excuse"))


def all_mutants():
    listed = tomllib.loads(Path(".ci/mutants.toml").read_text())
    excuses = listed.pop("excuses")
    files = sorted(str(path.relative_to(LEDGER)) for path in LEDGER.rglob("*.rs"))
    mutants = [mutant for file in files for mutant in orderings(file)]
    for mutant in mutants:
        mutant.excuse = excuses.pop(mutant.name, None)
    if excuses:
        sys.exit(f"no such orderings: {list(excuses)}; update .ci/mutants.toml")
    return mutants + [step(name, entry) for name, entry in listed.items()]


def switched(file, mutants):
    """The file with each of its mutants behind a switch. Their code may nest."""
    insertions = []
    for number, mutant in enumerate(mutants):
        for start, end, broken in mutant.edits if mutant.file == file else []:
            opening = f"(if crate::sync::tracker::is_broken({number}) {{ {broken} }} else {{ "
            insertions += [(start, -end, opening), (end, -sys.maxsize, " })")]
    text = (LEDGER / file).read_text()
    for position, _, insertion in sorted(insertions, reverse=True):
        text = text[:position] + insertion + text[position:]
    return text


def build(scratch, mutants):
    """Returns the path of the models' program."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(".", scratch, ignore=shutil.ignore_patterns("target", ".git"))
    for file in {mutant.file for mutant in mutants}:
        (scratch / LEDGER / file).write_text(switched(file, mutants))
    with open(scratch / "loom-tests/src/sync/tracker.rs", "a") as tracker:
        tracker.write(SWITCH)
    root = scratch / "loom-tests/src/lib.rs"
    root.write_text("#![allow(warnings)]\n" + root.read_text())
    command = "cargo test -q --locked -p heapzones-loom-tests --no-run --message-format=json-render-diagnostics"
    built = subprocess.run(command.split(), cwd=scratch, stdout=subprocess.PIPE)
    if built.returncode != 0:
        sys.exit(f"the mutants in {scratch} don't compile; update .ci/mutants.toml")
    return next(filter(None, (json.loads(it).get("executable") for it in built.stdout.splitlines())))


def run(program, model, mutant=None):
    """Returns whether the model failed, and what it printed."""
    switch = {} if mutant is None else {"MUTANT": str(mutant)}
    ran = subprocess.run(
        [program, "--exact", model, "--nocapture"],
        env=os.environ | switch | {"RUST_BACKTRACE": "0"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (120, 120)),
        capture_output=True,
        text=True,
    )
    has_failed = "panicked at" in ran.stderr and "MOST_IN_RACE" not in ran.stderr
    if ran.returncode != 0 and (mutant is None or not has_failed):
        sys.exit(f"{model} ended with status {ran.returncode} under mutant {mutant}:\n{ran.stderr}")
    return has_failed, ran.stdout


def survey(program):
    """Each model with the mutants that it reaches, those with the fewest executions first."""
    listing = subprocess.run([program, "--list"], capture_output=True, text=True, check=True)
    printed = {model: run(program, model)[1] for model in re.findall(r"(.*): test", listing.stdout)}
    numbers = lambda pattern, model: list(map(int, re.findall(pattern, printed[model])))
    models = sorted(printed, key=lambda model: sum(numbers(r"(\d+) executions", model)))
    return {model: numbers(r"reached (\d+)", model) for model in models}


def judge(program, models, number, mutant):
    """Returns whether all is well, and why."""
    if mutant.excuse:
        return True, f"excused: {mutant.excuse}"
    for model, reached in models.items():
        is_candidate = model.endswith(f"::{mutant.model}") if mutant.model else number in reached
        if is_candidate and run(program, model, number)[0]:
            return True, model.removeprefix("models::")
    return False, f"{mutant.model} doesn't fail" if mutant.model else "no model fails"


def main(scratch, *words):
    mutants = all_mutants()
    chosen = [it for it in enumerate(mutants) if not words or any(word in it[1].name for word in words)]
    if not chosen:
        sys.exit("no mutant has such a name")
    program = build(Path(scratch), mutants)
    models, missed = survey(program), 0
    for number, mutant in chosen:
        is_well, why = judge(program, models, number, mutant)
        missed += not is_well
        print(f"{'ok    ' if is_well else 'MISSED'} {mutant.name}: {why}", flush=True)
    excused = sum(mutant.excuse is not None for _, mutant in chosen)
    print(f"{len(chosen)} mutants: {len(chosen) - excused - missed} caught, {excused} excused, {missed} missed")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
