//! The command line.

use crate::Result;
use crate::plan::{CONTESTANTS, SIX, WORKLOADS};

pub struct Options {
    /// Empty for all but the optional ones.
    pub contestants: Vec<&'static str>,
    /// Empty for all.
    pub workloads: Vec<&'static str>,
    pub rounds: u32,
    pub millis: u32,
    pub instructions: bool,
}

impl Options {
    pub fn parse(args: &[String]) -> Result<Self> {
        let mut options = Self {
            contestants: Vec::new(),
            workloads: Vec::new(),
            rounds: 15,
            millis: 100,
            instructions: false,
        };
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            match arg {
                "--bench" => {}
                "--instructions" => options.instructions = true,
                "--rounds" => options.rounds = positive(arg, args.next())?,
                "--millis" => options.millis = positive(arg, args.next())?,
                "six" => options.workloads.extend(SIX),
                "all" => options.contestants.extend(contestants()),
                _ => {
                    if let Some(name) = contestants().find(|&name| name == arg) {
                        options.contestants.push(name);
                    } else if let Some(name) = workloads().find(|&name| name == arg) {
                        options.workloads.push(name);
                    } else {
                        return Err(format!("unknown argument `{arg}`\n\n{}", help()));
                    }
                }
            }
        }
        Ok(options)
    }
}

fn positive(option: &str, value: Option<&str>) -> Result<u32> {
    let number = value.and_then(|value| value.parse().ok());
    number.filter(|&number| number > 0).ok_or_else(|| format!("{option} needs a number above 0"))
}

fn contestants() -> impl Iterator<Item = &'static str> {
    CONTESTANTS.iter().map(|contestant| contestant.name)
}

fn workloads() -> impl Iterator<Item = &'static str> {
    WORKLOADS.iter().map(|workload| workload.name)
}

pub fn help() -> String {
    format!(
        "Usage: cargo bench -- [CONTESTANT]... [WORKLOAD]... [OPTION]...

Contestants: {}, or `all`
Workloads: {}, or `six` for the first six

Options:
  --rounds N      run each binary N times and keep its best (15)
  --millis N      take samples for N milliseconds a run (100)
  --instructions  count instructions with valgrind instead of timing
",
        contestants().collect::<Vec<_>>().join(" "),
        workloads().collect::<Vec<_>>().join(" "),
    )
}
