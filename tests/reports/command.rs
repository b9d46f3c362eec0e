//! `heapzones show` and `diff`, and what all subcommands share.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::child::program;
use crate::samples::{V1, assert_inert, awkward, flat, load, names, v1};
use crate::support::{Outcome, words};
use crate::whole::full;

/// A folder with `old.json` and `new.json`, in which the command runs.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(old: &Value, new: &Value) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("old.json", &old.to_string());
        folder.write("new.json", &new.to_string());
        folder
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = program(env!("CARGO_BIN_EXE_heapzones"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    pub fn assert_error(&self, line: &str, cause: &str) {
        let outcome = self.run(line);
        assert_eq!((outcome.status, &*outcome.stdout), (2, ""), "{outcome:?}");
        assert!(outcome.stderr.contains(cause), "{cause:?} is not in {outcome:?}");
    }
}

#[test]
fn show_reads_a_file_or_standard_input() {
    let folder = Folder::with(&v1(), &v1());
    let file = File::open(folder.0.path().join("new.json")).unwrap();
    let piped = Outcome::from(folder.command("show -").stdin(file).output().unwrap());
    assert_eq!(piped.stdout, format!("{}\n", load(&v1())));
    assert_eq!(folder.run("show new.json").stdout, piped.stdout);
}

#[test]
fn show_replaces_its_output_with_each_format() {
    let folder = Folder::with(&v1(), &v1());
    for (format, start) in [
        ("html", &b"<!doctype html>"[..]),
        ("pprof", b"\x1f\x8b"),
        ("openmetrics", b"# help"),
        ("folded", b"(no zone) 40000\n"),
    ] {
        let outcome = folder.run(&format!("show new.json --format {format} --output out"));
        assert_eq!((outcome.status, &*outcome.stdout), (0, ""), "{outcome:?}");
        assert!(folder.read("out").to_ascii_lowercase().starts_with(start), "{format}");
    }
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 3);
}

#[test]
fn a_format_follows_the_extension_unless_it_is_named_in_any_case() {
    let folder = Folder::with(&v1(), &v1());
    for (options, start) in [
        ("-o out.html", &b"<!doctype html>"[..]),
        ("-o OUT.HTM", b"<!doctype html>"),
        ("-o heap.pb.gz", b"\x1f\x8b"),
        ("-o out.pprof", b"\x1f\x8b"),
        ("-o out.folded", b"(no zone) 40000\n"),
        ("-o out.prom", b"# help"),
        ("-o out.json", b"{"),
        ("-o out.txt", b"peak heap"),
        ("-o out.log", b"peak heap"),
        ("-f HTML -o out.txt", b"<!doctype html>"),
        ("-f table -o out.html", b"peak heap"),
    ] {
        assert_eq!(folder.run(&format!("show new.json {options}")).status, 0);
        let file = folder.read(options.rsplit(' ').next().unwrap());
        assert!(file.to_ascii_lowercase().starts_with(start), "{options}");
    }
    let folder = Folder::with(&v1(), &full());
    let markdown = folder.run("diff old.json new.json --format markdown").stdout;
    assert!(markdown.starts_with("| zone |"), "{markdown}");
    assert_eq!(folder.run("diff old.json new.json -f md").stdout, markdown);
}

#[test]
fn show_prints_sites_scopes_arenas_and_on_request_inputs() {
    let folder = Folder::with(&v1(), &full());
    let table = folder.run("show new.json").stdout;
    for text in ["Peak resident size 4.0 MiB", "src/parse.rs:42", "\n/acme/query ", "\nsyntax "] {
        assert!(table.contains(text), "no {text} in {table}");
    }
    let with_inputs = folder.run("show new.json --inputs").stdout;
    let expected = [
        "",
        "Inputs of /compile/parse",
        "input runs demand total blocks",
        "src/größe.rs 1 439.5 KiB 585.9 KiB 600",
        "Left out: 3 runs with labels past the limit.",
    ];
    assert_eq!(words(with_inputs.strip_prefix(&table).unwrap()), expected);
    assert!(folder.run("show old.json --inputs").stdout.contains("lists no inputs"));
}

#[test]
fn show_narrows_every_format_to_a_zone() {
    let folder = Folder::with(&v1(), &full());
    let table = folder.run("show new.json --zone compile/").stdout;
    let expected = "This zone held 546.9 KiB at the peak, largest part in /compile/parse (92.0%).";
    assert!(table.starts_with(expected) && table.contains("src/parse.rs:42"), "{table}");
    assert!(!table.contains("索引") && !table.contains("serve.rs"), "{table}");

    let folded = folder.run("show old.json --zone /compile/parse -f folded").stdout;
    assert_eq!(folded, "compile;parse 515000\n");
    assert_eq!(folder.run("show new.json --zone /compile/parse -o part.json").status, 0);
    assert_eq!(folder.run("show part.json").status, 0);
    assert_eq!(folder.run("show new.json --zone /").stdout, folder.run("show new.json").stdout);
    folder.assert_error("show new.json --zone parse", "no zone /parse. It has /compile/parse");
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let folder = Folder::with(&v1(), &v1());
    folder.write("cut.json", &V1[..200]);
    folder.assert_error("show cut.json", "cut.json: the report is cut off");
    folder.assert_error("show cut.json --output old.json", "cut.json");
    assert_eq!(folder.read("old.json"), v1().to_string().as_bytes());
    folder.assert_error("diff old.json gone.json", "gone.json: ");
    folder.assert_error("show -", "standard input: the file is empty");
    folder.assert_error("diff - -", "only one");
    folder.assert_error("show new.json --output old.json/a", "cannot write old.json/a");
    folder.assert_error("show new.json --format svg", "possible values");
    folder.assert_error("", "Usage");
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let folder = Folder::with(&v1(), &v1());
    for (line, status) in [("show new.json", 0), ("check new.json --max /=1", 1), ("show gone", 2)]
    {
        let closed = || std::io::pipe().unwrap().1;
        let found = folder.command(line).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(found.code(), Some(status), "{line}");
    }
}

#[cfg(unix)]
#[test]
fn output_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::with(&v1(), &v1());
    let (link, target) = (folder.0.path().join("link"), folder.0.path().join("old.json"));
    symlink(&target, &link).unwrap();
    fs::set_permissions(&target, PermissionsExt::from_mode(0o600)).unwrap();
    assert_eq!(folder.run("show new.json --output link").status, 0);
    assert!(link.is_symlink() && folder.read("old.json").starts_with(b"Peak"));
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let folder = Folder::with(&v1(), &v1());
    let inner = folder.command("show new.json --format openmetrics --output old.json");
    // A limit on the size of files fails a write part of the way through, as a full disk does.
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$@""#, "sh"]);
    shell.arg(inner.get_program()).args(inner.get_args()).current_dir(&folder.0);
    let outcome = Outcome::from(shell.output().unwrap());
    assert!(outcome.status == 2 && outcome.stderr.contains("cannot write"), "{outcome:?}");
    assert_eq!(folder.read("old.json"), v1().to_string().as_bytes());
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn diff_puts_the_largest_change_first() {
    let old = flat([("same", 512), ("grew", 4096), ("shrank", 10_240), ("went", 2048)]);
    let new = flat([("came", 7168), ("same", 512), ("grew", 5120), ("shrank", 4096), ("idle", 0)]);
    let folder = Folder::with(&old, &new);
    let expected = [
        "zone figure old new change %",
        "/came max - 7.0 KiB +7.0 KiB added",
        "total - 7.0 KiB +7.0 KiB added",
        "/shrank max 10.0 KiB 4.0 KiB -6.0 KiB -60.0%",
        "total 10.0 KiB 4.0 KiB -6.0 KiB -60.0%",
        "/went max 2.0 KiB - -2.0 KiB removed",
        "total 2.0 KiB - -2.0 KiB removed",
        "/grew max 4.0 KiB 5.0 KiB +1.0 KiB +25.0%",
        "total 4.0 KiB 5.0 KiB +1.0 KiB +25.0%",
        "/idle max - 0 B +0 B added",
        "",
        "2 zones did not change.",
    ];
    assert_eq!(words(&folder.run("diff old.json new.json").stdout), expected);
    let markdown = folder.run("diff old.json new.json --format markdown").stdout;
    assert!(markdown.contains("\n| `/grew` | max | 4.0 KiB | 5.0 KiB | +1.0 KiB | +25.0% |\n"));
    assert_eq!(folder.run("diff old.json old.json").stdout, "No zone changed.\n");
}

#[test]
fn diff_lists_counts_inputs_and_arenas() {
    let mut new = full();
    new["zones"][3]["stats"]["total_blocks"] = 2100.into();
    new["zones"][2]["phase"]["runs"] = 1.into();
    new["zones"][2]["phase"]["inputs"][0]["demand"] = 675_000.into();
    new["arenas"][0]["max_used"] = 187_500.into();
    let folder = Folder::with(&full(), &new);
    let expected = [
        "zone figure old new change %",
        r"/GET \/索引 blocks 210 2,100 +1,890 +900.0%",
        "/compile/parse runs 2 1 -1 -50.0%",
        "",
        "2 zones did not change.",
        "",
        "phase input figure old new change %",
        "/compile/parse src/größe.rs demand 439.5 KiB 659.2 KiB +219.7 KiB +50.0%",
        "",
        "arena figure old new change %",
        "syntax max used 146.5 KiB 183.1 KiB +36.6 KiB +25.0%",
    ];
    assert_eq!(words(&folder.run("diff old.json new.json").stdout), expected);
    let markdown = folder.run("diff old.json new.json -f md").stdout;
    assert!(markdown.contains("\n| `/compile/parse` | `src/größe.rs` | demand |"), "{markdown}");
}

#[test]
fn any_name_stays_text() {
    let folder = Folder::with(&flat(names().into_iter().map(|name| (name, 0))), &awkward());
    for line in ["show new.json", "diff old.json new.json", "check new.json --baseline old.json"] {
        assert_inert(&folder.run(line).stdout);
    }
    let markdown = folder.run("diff old.json new.json --format markdown").stdout;
    assert_inert(&markdown);
    assert!(markdown.lines().all(|row| row.matches('|').count() == 7), "{markdown}");
    assert!(markdown.contains("<code>/&#96;a&#96;</code>"), "{markdown}");
}
