//! The line under the tables that says where and how they were measured.

use crate::options::{Method, Options};
use crate::package::output;
use std::env::consts::{ARCH, OS};
use std::process::Command;

pub fn describe(options: &Options) -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let processor = processor().unwrap_or_else(|| "an unknown processor".to_owned());
    let mut parts = vec![format!("{cores} cores of {processor}"), format!("{ARCH} {OS}")];
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        parts.extend(ask("getconf", &["GNU_LIBC_VERSION"]));
    }
    parts.extend(ask("rustc", &["--version"]));
    let method = match options.method {
        Method::Best => {
            format!("The best sample of {} rounds of {} ms", options.rounds, options.millis)
        }
        Method::Paired => format!("The median of {} paired rounds", options.rounds),
        Method::Instructions => "Instructions counted by callgrind".to_owned(),
    };
    format!("{method}, on {}.", parts.join(", "))
}

fn processor() -> Option<String> {
    if cfg!(target_os = "macos") {
        return ask("sysctl", &["-n", "machdep.cpu.brand_string"]);
    }
    let info = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = info.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

fn ask(program: &str, args: &[&str]) -> Option<String> {
    let answer = output(Command::new(program).args(args)).ok()?;
    Some(answer.trim().to_owned())
}
