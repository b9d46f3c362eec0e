//! `--debug-file` from one reading to the next.

use std::hint::black_box;
use std::{env, fs};

use heapzones::{Sampling, Zone};
use serde_json::Value;

use crate::child::in_child;
use crate::pty::Top;
use crate::saved::Saved;

#[test]
fn names_are_kept_and_a_replaced_file_gives_none() {
    in_child(|| {
        let keep = || Zone::named("work").run(|| black_box(Vec::<u8>::with_capacity(100)));
        let line = format!("debug_file.rs:{}", line!() - 1);
        heapzones::set_sampling(Sampling::All);
        let _kept = keep();
        heapzones::set_sampling(Sampling::Off);
        let mut json = Vec::new();
        heapzones::raw_report().write_json(&mut json).unwrap();
        let mut report: Value = serde_json::from_slice(&json).unwrap();
        report["ended"] = "running".into();

        let saved = Saved::missing();
        saved.write(&report, 2);
        let link = saved.path.with_file_name("program");
        std::os::unix::fs::symlink(env::current_exe().unwrap(), &link).unwrap();
        let arguments = [saved.path.as_ref(), "--debug-file".as_ref(), link.as_ref()];
        let mut top = Top::with_arguments(&arguments);
        top.shows(&["work"]).press("5").shows(&[&line, "/work 100 B"]);

        fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_heapzones"), &link).unwrap();
        for row in report["stacks"]["rows"].as_array_mut().unwrap() {
            row["live"]["bytes"] = 700.into();
        }
        saved.write(&report, 1);
        top.shows(&[&line, "/work 700 B"]);

        // A new address needs the file again.
        report["stacks"]["frames"][0]["address"] = 1.into();
        saved.write(&report, 0);
        top.shows(&["Still trying"]).shows(&[&line, "/work 700 B"]);
    });
}
