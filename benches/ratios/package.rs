//! Builds and runs the binaries of `benches/contestants`.

use crate::Result;
use crate::plan::Case;
use crate::workloads::Unit;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Package {
    target: PathBuf,
    /// The input of the syn workload.
    source: PathBuf,
}

impl Package {
    /// Builds the binaries that `cases` need.
    pub fn build(cases: &[Case]) -> Result<Self> {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("contestants");
        // One at a time, or they would share their dependencies' features.
        for (package, feature) in cases.iter().map(Case::build).collect::<BTreeSet<_>>() {
            let cases = cases.iter().filter(|case| case.build() == (package, feature));
            let binaries: BTreeSet<_> = cases.map(Case::binary).collect();
            let mut build = cargo("build");
            build.args(["--release", "--package", package, "--features", feature]);
            build.args(binaries.iter().flat_map(|binary| ["--bin", binary]));
            output(build.arg("--target-dir").arg(&target))?;
        }
        let metadata = output(cargo("metadata").arg("--format-version=1"))?;
        let syn = syn_manifest(&metadata).ok_or("`cargo metadata` does not list syn 3")?;
        let source = syn.with_file_name("src").join("expr.rs");
        Ok(Self { target, source })
    }

    /// Nanoseconds an iteration in the best sample, or bytes an item.
    pub fn measure(&self, case: &Case, millis: u32) -> Result<f64> {
        self.run(Command::new(self.binary(case)), case, "time", millis)
    }

    /// Nanoseconds of processor time an iteration, while both take turns on one core.
    pub fn together(&self, [one, other]: &[Case; 2], millis: u32) -> Result<[f64; 2]> {
        let run = |case| self.run(Command::new(self.binary(case)), case, "share", millis);
        std::thread::scope(|threads| {
            let first = threads.spawn(move || run(one));
            let second = run(other);
            Ok([first.join().expect("a run returns its errors")?, second?])
        })
    }

    /// Instructions an iteration. The difference between two runs leaves out start-up and warm-up.
    pub fn instructions(&self, case: &Case) -> Result<f64> {
        let (few, many) = if case.workload.unit == Unit::Small { (10, 50) } else { (2, 4) };
        let (few, many) = (self.callgrind(case, few)?, self.callgrind(case, many)?);
        Ok((many.0 - few.0) / (many.1 - few.1))
    }

    /// The instructions and iterations of a whole run. Its profile stays, for `callgrind_annotate`.
    fn callgrind(&self, case: &Case, batches: u32) -> Result<(f64, f64)> {
        let (contestant, workload) = case.key();
        let profile =
            self.target.join(format!("callgrind.{contestant}.{workload}").replace(' ', ","));
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=callgrind", "--quiet", "--dump-instr=yes"]);
        valgrind.arg(format!("--callgrind-out-file={}", profile.display()));
        valgrind.arg(self.binary(case));
        let iterations = self.run(valgrind, case, "count", batches)?;
        let failed = |why: &str| format!("{}: {why}", profile.display());
        let text = std::fs::read_to_string(&profile).map_err(|error| failed(&error.to_string()))?;
        let total = text.lines().find_map(|line| line.strip_prefix("summary: ")?.parse().ok());
        Ok((total.ok_or_else(|| failed("no summary"))?, iterations))
    }

    fn binary(&self, case: &Case) -> PathBuf {
        self.target.join("release").join(case.binary())
    }

    fn run(&self, mut command: Command, case: &Case, mode: &str, amount: u32) -> Result<f64> {
        command.args([case.workload.name, mode, &amount.to_string()]);
        command.env("BENCH_SETTING", case.contestant.setting);
        command.env("BENCH_SOURCE", &self.source);
        let text = output(&mut command)?;
        text.trim().parse().map_err(|_| format!("{case} printed {text:?}, not a number"))
    }
}

fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/contestants"));
    cargo.arg(subcommand);
    cargo
}

/// Where syn's manifest is. Only a package's own entry has a version directly after its name.
fn syn_manifest(metadata: &str) -> Option<PathBuf> {
    let (_, entry) = metadata.split_once(r#""name":"syn","version":"3."#)?;
    let (_, path) = entry.split_once(r#""manifest_path":""#)?;
    Some(path.split_once('"')?.0.replace(r"\\", r"\").into())
}

/// What a command that succeeds prints.
pub fn output(command: &mut Command) -> Result<String> {
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => Err(format!("{command:?} failed ({})", output.status)),
        Err(error) => Err(format!("cannot run {}: {error}", command.get_program().display())),
    }
}
