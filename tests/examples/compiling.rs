use crate::child::program;
use crate::support::{Outcome, words};
use std::{env, fs, path::Path, thread};
use tempfile::TempDir;

const ARGUMENTS: &str = "COMPILE_ARGUMENTS";

/// A folder to run the example in. In the child process of [`compile`], this is the example.
fn folder() -> TempDir {
    if let Ok(arguments) = env::var(ARGUMENTS) {
        std::process::exit(crate::compile::run(arguments.split(' ').map(Into::into)).into());
    }
    TempDir::new().unwrap()
}

/// Starts the calling test again, which becomes the example when it asks for its [`folder`].
fn compile(dir: &Path, arguments: &str) -> Outcome {
    let mut command = program(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    command.current_dir(dir).env(ARGUMENTS, arguments).env_remove("HEAPZONES");
    command.output().unwrap().into()
}

#[test]
fn odd_files_are_compiled_and_bad_ones_are_named_and_skipped() {
    let dir = folder();
    let deep = "(".repeat(50_000) + &")".repeat(50_000);
    let files: [(&str, &[u8]); 7] = [
        ("bom.rs", b"\xef\xbb\xbffn a() {}"),
        ("crlf.rs", b"/// Text.\r\nfn a() {}\r\n"),
        ("script.rs", b"#!/usr/bin/env cargo\nfn a() {}"),
        ("empty.rs", b""),
        ("latin1.rs", b"// caf\xe9"),
        ("broken.rs", b"\nfn 1() {}"),
        ("deep.rs", deep.as_bytes()),
    ];
    for (name, bytes) in files {
        fs::write(dir.path().join(name), bytes).unwrap();
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(".", dir.path().join("loop")).unwrap();

    for arguments in [".", "--threads 3 ."] {
        let outcome = compile(dir.path(), arguments);
        assert!(
            outcome.status == 0 && outcome.stdout.contains("compiled 4 of 7 files"),
            "{outcome:?}"
        );
        for text in
            ["latin1.rs: it is not UTF-8", "broken.rs: line 2, column 4", "nested too deeply"]
        {
            assert!(outcome.stderr.contains(text), "{outcome:?}");
        }
        let lines = words(&outcome.stderr);
        for runs in
            ["/compile/lex 6 ", "/compile/parse 5 ", "/compile/visit 4 ", "/compile/print 4 "]
        {
            assert!(lines.iter().any(|line| line.starts_with(runs)), "{outcome:?}");
        }
    }
}

#[test]
fn the_deepest_code_allowed_fits_the_stack() {
    let dir = folder();
    fs::write(dir.path().join("a.rs"), format!("type A = {}B;", "&".repeat(990))).unwrap();
    assert_eq!(compile(dir.path(), "a.rs").status, 0);
}

#[test]
fn mistakes_are_errors_that_say_what_is_wrong() {
    let dir = folder();
    for (arguments, message) in [
        ("absent.rs", "cannot read absent.rs"),
        (".", "found no .rs files"),
        ("--threads 0", "a number from 1 up"),
        ("--threads", "a number from 1 up"),
        ("--fast", "unknown option --fast"),
    ] {
        let outcome = compile(dir.path(), arguments);
        assert!(outcome.status == 2 && outcome.stderr.contains(message), "{outcome:?}");
    }
    let help = compile(dir.path(), "--help");
    assert!(help.status == 0 && help.stdout.contains("usage: compile"));
}
