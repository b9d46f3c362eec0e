//! `baseline` and `check` with a command. It is a script that hands in made-up reports.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::sites::built_in;
use super::{add_runs, failures, tree};
use crate::command::Folder;
use crate::samples::{awkward, names};
use crate::support::Outcome;

const MB: u64 = 1_000_000;
const CHECK: &str = "check --baseline heapzones.toml";

/// Copies the reports of its nth run to where `HEAPZONES` asks for them.
const SCRIPT: &str = r#"
    echo >>count; run=$(($(wc -l <count))); to=${HEAPZONES#*json=\"}
    echo "the program's own output, under $HEAPZONES"
    cp "run-$run"/* "${to%/*}"
"#;

struct Bench(Folder);

impl Bench {
    fn new() -> Self {
        let folder = Folder::with(&Value::Null, &Value::Null);
        fs::create_dir(folder.path().join("t m,p")).unwrap();
        Self(folder)
    }

    fn command(&self, line: &str, script: &str) -> Command {
        let mut command = self.0.command(line);
        command.args(["--", "sh", "-c", script]).env("TMPDIR", self.0.path().join("t m,p"));
        command
    }

    fn run_script(&self, line: &str, script: &str) -> Outcome {
        let outcome = self.command(line, script).output().unwrap().into();
        self.assert_tidy();
        outcome
    }

    fn assert_tidy(&self) {
        assert_eq!(fs::read_dir(self.0.path().join("t m,p")).unwrap().count(), 0);
    }

    /// Each run has a report for each of its processes. All the runs must take place.
    #[track_caller]
    fn run(&self, line: &str, runs: &[Vec<Value>]) -> Outcome {
        self.0.write("count", "");
        for (run, reports) in runs.iter().enumerate() {
            let folder = self.0.path().join(format!("run-{}", run + 1));
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(&folder).unwrap();
            for (id, report) in reports.iter().enumerate() {
                fs::write(folder.join(format!("{id}.json")), report.to_string()).unwrap();
            }
        }
        let outcome = self.run_script(line, SCRIPT);
        assert_eq!(self.0.read("count").len(), runs.len(), "{outcome:?}");
        outcome
    }

    #[track_caller]
    fn record(&self, runs: &[Vec<Value>]) -> String {
        let outcome = self.run(&format!("baseline --runs {}", runs.len()), runs);
        assert_eq!((outcome.status, &*outcome.stdout), (0, ""), "{outcome:?}");
        String::from_utf8(self.0.read("heapzones.toml")).unwrap()
    }
}

/// A process that had this max, and allocated 10 MB.
fn process(id: u32, program: &str, max: u64) -> Value {
    let mut report = tree(&[("/", [1, max, 10 * MB, 7])]);
    report["process"]["id"] = id.into();
    report["process"]["program"] = program.into();
    report
}

fn runs_with(maxes: &[u64]) -> Vec<Vec<Value>> {
    maxes.iter().map(|max| vec![process(1, "app", *max)]).collect()
}

#[test]
fn processes_are_added_up_by_program() {
    let mut forked = process(3, "app", 30);
    forked["process"]["forked"] = true.into();
    let (first, second) = (process(1, "app-0123456789abcdef", 10), process(2, "app.exe", 20));
    // The first has reported twice.
    let run = vec![first.clone(), first, second, forked, process(4, "app-2", 40)];
    let bench = Bench::new();
    let baseline = bench.record(std::slice::from_ref(&run));
    for table in [
        "[programs.app.zones.\"/\"]\nblocks = 14\ncurrent = 2\nmax = 20\ntotal = 20000000\n",
        "[programs.\"app (forked)\".zones.\"/\"]\nblocks = 7\ncurrent = 1\nmax = 30\n",
        "[programs.app-2.zones.\"/\"]\nblocks = 7\ncurrent = 1\nmax = 40\n",
    ] {
        assert!(baseline.contains(table), "no {table} in {baseline}");
    }
    let limited = bench.run("check --max 35", std::slice::from_ref(&run));
    assert_eq!(failures(&limited), ["app-2 /: max is 40 B, which is 5 B over the limit of 35 B"]);

    let outcome = bench.run(CHECK, &[[&run[..4], &[process(5, "novel", 1)]].concat()]);
    assert_eq!(failures(&outcome), ["app-2: left no report"]);
    assert!(outcome.stdout.contains("not in the baseline, so not judged: novel"), "{outcome:?}");
}

#[test]
fn a_baseline_learns_ranges_and_drops_what_only_some_runs_had() {
    let bench = Bench::new();
    let within = bench.0.path().canonicalize().unwrap().join("a.rs");
    let run = |max, temporary| {
        let mut report = process(1, "app", max);
        add_runs(&mut report, 0, &[(within.to_str().unwrap(), 9), (temporary, 1)]);
        vec![report]
    };
    let mut runs = [run(20, "tmp1"), run(30, "tmp2"), run(10, "tmp3")];
    runs[0].push(process(2, "build-script-build", 1));
    let baseline = bench.record(&runs);
    assert!(baseline.contains("\nmax = [10, 30]\n") && !baseline.contains("build"), "{baseline}");
    let inputs = "inputs]\n\"a.rs\" = { blocks = 1, demand = 9, total = 9 }\n";
    assert!(baseline.ends_with(inputs), "{baseline}");
    assert!(failures(&bench.run(CHECK, &[run(25, "tmp4")])).is_empty());
}

#[test]
fn samples_that_differ_while_the_figures_repeat_give_way_to_exact_sites() {
    let bench = Bench::new();
    let run =
        |exact, f| vec![built_in("src", exact, &[("/a", "f", 1, f), ("/a", "g", 2, 100 - f)])];
    let outcome = bench.run("baseline --runs 2", &[run(false, 30), run(false, 50), run(true, 40)]);
    assert_eq!(outcome.stderr.matches("under stacks=all,seed=").count(), 1, "{outcome:?}");
    let first = bench.0.read("heapzones.toml");
    assert_eq!(bench.record(&[run(true, 40), run(true, 40)]).as_bytes(), first);
}

#[test]
fn a_baseline_keeps_the_largest_sites_of_each_zone_and_blames_none_that_it_left_out() {
    let functions: Vec<_> = (0..2000).map(|n| format!("f{n}")).collect();
    let run = |added: &[_]| {
        let many = functions.iter().zip(1000..).map(|(function, kib)| ("/a", &**function, 1, kib));
        let sites: Vec<_> =
            many.chain([("/b", "small", 1, 1)]).chain(added.iter().copied()).collect();
        vec![built_in("src", true, &sites)]
    };
    let bench = Bench::new();
    let baseline = bench.record(&[run(&[])]);
    assert!(baseline.len() < 20_000 && baseline.contains("small") && baseline.contains("f1999"));
    let outcome =
        bench.run(&format!("{CHECK} --tolerance 0%"), &[run(&[("/a", "added", 2, 4000)])]);
    assert!(failures(&outcome)[0].ends_with(", at src/main.rs:2"), "{outcome:?}");
    assert!(!outcome.stdout.contains("main.rs:1"), "{outcome:?}");
}

#[test]
fn any_name_survives_in_a_baseline() {
    let (bench, names, mut report) = (Bench::new(), names(), awkward());
    add_runs(&mut report, 1, &Vec::from_iter(names.iter().map(|name| (&**name, 1))));
    let runs = [vec![report]];
    bench.record(&runs);
    let outcome = bench.run(CHECK, &runs);
    assert!(outcome.status == 0 && outcome.stdout.lines().count() == 1, "{outcome:?}");
}

#[test]
fn only_a_failure_that_may_be_chance_gets_more_runs() {
    let bench = Bench::new();
    bench.record(&runs_with(&[MB, MB + 1, MB]));
    let outcome = bench.run(CHECK, &runs_with(&[3 * MB, 3 * MB, MB]));
    assert!(outcome.status == 0 && outcome.stdout.contains("passed in run 3, after /: max grew"));
    assert_eq!(bench.run(CHECK, &runs_with(&[3 * MB; 3])).status, 1);
    assert_eq!(bench.run(&format!("{CHECK} --max 2MB"), &runs_with(&[3 * MB])).status, 1);

    bench.record(&runs_with(&[MB; 3]));
    let outcome = bench.run(CHECK, &runs_with(&[3 * MB]));
    assert!(outcome.status == 1 && outcome.stdout.starts_with("failed with 1"), "{outcome:?}");
    assert!(outcome.stderr.contains("the program's own output"), "{outcome:?}");
}

#[test]
fn a_command_that_goes_wrong_is_status_2_and_keeps_the_old_baseline() {
    let bench = Bench::new();
    let old = bench.record(&runs_with(&[MB]));
    let mut killed = process(2, "worker", 1);
    killed["ended"] = "running".into();
    for line in ["baseline", CHECK] {
        let is_refused = |outcome: Outcome, cause: &str| {
            assert!(outcome.status == 2 && outcome.stderr.contains(cause), "{outcome:?}");
            assert_eq!(outcome.stdout, "");
        };
        bench.0.write("count", "");
        is_refused(bench.run_script(line, &format!("{SCRIPT} exit 1")), "failed (exit status: 1)");
        is_refused(bench.run_script(line, "kill -9 $$"), "failed (signal: 9");
        is_refused(bench.run_script(line, "true"), "`sh -c true` left no report");
        let runs = [vec![process(1, "app", MB), killed.clone()]];
        is_refused(bench.run(line, &runs), "worker: the program was still running, or was killed");
        // qemu and valgrind turn `vfork` into `fork`, and so lose the error of a failed `exec`.
        let is_told = crate::child::runner().is_empty();
        let cause = if is_told { "cannot run `./absent`: " } else { "`./absent` failed" };
        bench.0.assert_error(&format!("{line} -- ./absent"), cause);
    }
    assert_eq!(bench.0.read("heapzones.toml"), old.as_bytes());

    // None of these runs the command.
    for line in [
        "baseline --runs 0",
        "baseline -o run-1",
        "check --baseline gone.toml",
        "check new.json --max 1",
    ] {
        assert_eq!(bench.run(line, &[]).status, 2, "{line}");
    }
}

#[test]
fn each_run_reads_all_of_a_file_on_standard_input() {
    let bench = Bench::new();
    bench.0.write("report", &process(1, "app", MB).to_string());
    let mut command =
        bench.command("baseline", r#"to=${HEAPZONES#*json=\"}; cat >"${to%/*}/1.json""#);
    let output =
        command.stdin(fs::File::open(bench.0.path().join("report")).unwrap()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_signal_reaches_the_command_and_leaves_the_old_baseline() {
    // A terminal signals the whole group, and a CI runner may signal only the process that it started.
    for (signal, to_group) in [(libc::SIGINT, true), (libc::SIGTERM, false)] {
        let bench = Bench::new();
        bench.0.write("heapzones.toml", "old");
        let script = "trap 'echo >stopped; exit' INT TERM; echo ready; for _ in $(seq 3000); do sleep 0.1; done";
        let mut command = bench.command("baseline", script);
        // SAFETY: `signal` may be called between `fork` and `exec`. The tests may have been started
        // with the signal ignored.
        unsafe {
            command.pre_exec(move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = command.process_group(0).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap());
        log.read_line(&mut String::new()).unwrap();
        let id = child.id() as i32;
        // SAFETY: `kill` touches no memory, and the id is that of our own child and its group.
        unsafe { libc::kill(if to_group { -id } else { id }, signal) };
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(
            (bench.0.read("stopped").len(), bench.0.read("heapzones.toml")),
            (1, b"old".into())
        );
        bench.assert_tidy();
    }
}
