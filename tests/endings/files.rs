//! The files that `HEAPZONES` asks for.

use std::{env, fs, thread};

use crate::host::{Host, STATUS, tables, warnings};
use crate::{WORK, block, work, works_and_returns};

#[track_caller]
fn assert_has_work(host: &Host, name: &str) {
    assert_eq!(host.report(name).snapshot.get("/work").unwrap().stats.max, WORK as u64);
}

#[test]
fn every_format_is_written() {
    let host = Host::of(works_and_returns);
    assert_eq!(host.stderr("json=a,html=b,trace=c,pprof=d,folded=e,openmetrics=f=g"), "");
    assert_eq!(host.files(), ["a", "b", "c", "d", "e", "f=g"]);
    assert_has_work(&host, "a");
    assert!(host.text("b").contains("<html") && host.text("b").contains("work"));
    assert!(host.text("c").contains("traceEvents"));
    assert!(fs::read(host.path("d")).unwrap().starts_with(b"\x1f\x8b"));
    assert!(host.text("e").ends_with("work 3145728\n"));
    assert!(host.text("f=g").contains("heapzones_max_bytes{heap_zone=\"/work\"} 3145728\n"));
}

#[test]
fn all_files_come_from_one_reading() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        let zone = heapzones::Zone::named("grows");
        thread::spawn(move || {
            loop {
                std::mem::forget(zone.run(|| block(24)));
                thread::yield_now();
            }
        });
        while zone.stats().current < 1_000_000 {
            thread::yield_now();
        }
    });
    host.stderr("json=a.json,html=a.html,openmetrics=a.txt");
    let total = host.report("a.json").snapshot.get("/grows").unwrap().stats.total;
    assert!(
        host.text("a.txt").contains(&format!("_bytes_total{{heap_zone=\"/grows\"}} {total}\n"))
    );
    let page = host.text("a.html").replace(',', " ") + &host.text("a.html").replace(',', "");
    assert!(page.contains(&total.to_string()), "the page lacks {total}");
}

#[test]
fn paths_mean_what_was_typed() {
    let host = Host::of(works_and_returns);
    for items in [
        "json=a.json html=b.html",
        "json=a.json;html=b.html",
        "JSON = \"a.json\" , html='b.html'",
        "\"json=a.json,html=b.html\"\r",
        "json=~/a.json,html=b.html,html=b.html",
    ] {
        let host = host.case("");
        let home = ["HOME", "USERPROFILE"].map(|name| (name, host.folder.path()));
        let outcome = host.start(items, |command| _ = command.envs(home)).end();
        assert_eq!(outcome.with_status(STATUS).stderr, "");
        assert_eq!(host.files(), ["a.json", "b.html"], "{items}");
    }
    assert_eq!(host.stderr("json=my report.json,html=\"a, b.html\""), "");
    assert_eq!(host.files(), ["a, b.html", "my report.json"]);
}

#[test]
fn a_path_that_cannot_be_meant_is_named_and_costs_no_other_file() {
    let host = Host::of(works_and_returns);
    for (item, cause) in [
        ("html=$HOME/b.html", "$HOME"),
        ("html=~someone/b.html", "~someone"),
        ("html=out/", "folder"),
        ("html=a.json", "another item"),
        ("htlm=b.html", "expected"),
    ] {
        let stderr = host.stderr(&format!("json=a.json {item}"));
        assert!(matches!(warnings(&stderr)[..], [line] if line.contains(cause)), "{stderr}");
        assert_eq!(host.files(), ["a.json"]);
        assert_has_work(&host, "a.json");
    }
}

#[test]
fn a_dash_is_standard_output() {
    let host = Host::of(works_and_returns);
    let outcome = host.run("folded=-").with_status(STATUS);
    assert!(outcome.stdout.ends_with("work 3145728\n") && host.files().is_empty(), "{outcome}");
}

#[test]
fn a_missing_folder_is_told_at_the_start_and_made_at_the_end() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        eprintln!("started");
        // The program may count on being the one that makes it.
        fs::create_dir("out").unwrap();
        work();
    });
    let stderr = host.stderr("html=out/deep/r.html");
    let lines: Vec<_> = stderr.lines().collect();
    assert!(matches!(lines[..], [line, "started"] if line.contains("out/deep/r.html")), "{stderr}");
    assert!(host.text("out/deep/r.html").contains("work"));
}

#[test]
fn the_table_stands_in_for_a_file_that_cannot_be_written() {
    let host = Host::of(works_and_returns);
    fs::write(host.path("file"), "").unwrap();
    let stderr = host.stderr("json=file/a.json,json=b.json");
    assert!(warnings(&stderr).iter().all(|line| line.contains("cannot write file/a.json")));
    assert_eq!((warnings(&stderr).len(), tables(&stderr)), (2, 1), "{stderr}");
    assert_has_work(&host, "b.json");
}

#[test]
fn a_path_has_the_process_id_and_starts_where_the_program_did() {
    let host = Host::of(|_| {
        let _report = heapzones::report_on_exit();
        env::set_current_dir("inner").unwrap();
    });
    fs::create_dir(host.path("inner")).unwrap();
    let running = host.start("json=run-%p.json", |_| {});
    let id = running.child.id();
    running.end().with_status(STATUS);
    assert_eq!(host.files(), ["inner", &format!("run-{id}.json")]);
}

#[cfg(all(feature = "stacks", target_os = "linux"))]
#[test]
fn stacks_are_sampled_from_the_start_and_go_into_every_report() {
    let host = Host::of(works_and_returns);
    for (items, is_exact) in [("stacks", false), ("stacks=64 KiB", false), ("stacks=ALL", true)] {
        let stderr = host.stderr(&format!("{items},table,json=a.json,html=a.html"));
        let stacks = host.report("a.json").stacks.unwrap();
        assert_eq!(stacks.exact, is_exact);
        let row = stacks.rows.iter().find(|row| row.zone == "/work").unwrap();
        assert!(row.site().unwrap().file.as_ref().unwrap().ends_with("endings/main.rs"));
        assert!(stderr.contains("main.rs:") && host.text("a.html").contains("main.rs"), "{stderr}");
    }
    host.stderr("json=a.json");
    assert_eq!(host.report("a.json").stacks, None);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn set_mode(host: &Host, name: &str, mode: u32) {
        fs::set_permissions(host.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    fn mode(host: &Host, name: &str) -> u32 {
        fs::metadata(host.path(name)).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_link_stays_even_if_it_dangles() {
        let host = Host::of(works_and_returns);
        fs::create_dir(host.path("links")).unwrap();
        symlink("links/second", host.path("first")).unwrap();
        symlink("../real.json", host.path("links/second")).unwrap();
        for _ in ["dangling", "existing"] {
            assert_eq!(host.stderr("json=first"), "");
            assert!(host.path("first").is_symlink() && host.path("links/second").is_symlink());
            assert_has_work(&host, "real.json");
        }
        symlink("loop", host.path("loop")).unwrap();
        assert!(warnings(&host.stderr("json=loop"))[0].contains("symbolic links"));
    }

    #[test]
    fn a_writable_file_in_a_read_only_folder_is_written() {
        let host = Host::of(|case| {
            // Nothing is read-only to root. For any other user this fails, and changes nothing.
            // SAFETY: `seteuid` has no preconditions.
            unsafe { libc::seteuid(65534) };
            works_and_returns(case);
        });
        fs::write(host.path("a.json"), "x".repeat(100_000)).unwrap();
        set_mode(&host, "a.json", 0o666);
        set_mode(&host, ".", 0o555);
        let (written, refused) = (host.stderr("json=a.json"), host.stderr("json=b.json"));
        set_mode(&host, ".", 0o755);
        assert_eq!((written.as_str(), warnings(&refused).len()), ("", 2), "{refused}");
        assert_has_work(&host, "a.json");
    }

    #[test]
    fn a_program_that_gives_up_its_privileges_still_writes_its_file() {
        let host = Host::of(|_| {
            let _report = heapzones::report_on_exit();
            // For any user but root this fails, and changes nothing.
            // SAFETY: `seteuid` has no preconditions.
            unsafe { libc::seteuid(65534) };
            work();
        });
        // As in /tmp, only its owner may replace a file.
        set_mode(&host, ".", 0o1777);
        assert_eq!(host.stderr("json=a.json"), "");
        assert_has_work(&host, "a.json");
        assert_eq!(host.files(), ["a.json"]);
    }

    #[test]
    fn a_daemon_that_closes_all_descriptors_keeps_those_that_it_opens_later() {
        let host = Host::of(|_| {
            let report = heapzones::report_on_exit();
            for descriptor in 3..20 {
                // SAFETY: only the guard has any of these open, and it is what is being tested.
                unsafe { libc::close(descriptor) };
            }
            let mut own: Vec<_> = (3..20).map(|_| fs::File::create("own").unwrap()).collect();
            work();
            drop(report);
            own.iter_mut().for_each(|file| std::io::Write::write_all(file, b"x").unwrap());
        });
        if !crate::child::is_native() {
            return eprintln!("not run: emulators and checkers have descriptors of their own");
        }
        assert_eq!(host.stderr("json=a.json"), "");
        assert_has_work(&host, "a.json");
    }

    #[test]
    fn a_pipe_that_nobody_reads_is_given_up_and_one_that_is_read_gets_it_all() {
        let host = Host::of(|_| {
            let _report = heapzones::report_on_exit();
            work();
            // More than a pipe holds.
            (0..1000).for_each(|n| _ = heapzones::Zone::named(&n.to_string()));
        });
        let hosts = ["never opened", "never read", "read"].map(|case| host.case(case));
        let running = hosts.each_ref().map(|host| {
            let path = std::ffi::CString::new(host.path("pipe").to_str().unwrap()).unwrap();
            // SAFETY: the path ends in NUL.
            assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
            host.start("json=pipe,json=a.json", |_| {})
        });
        let unread = hosts[1].path("pipe");
        let _idle_reader = fs::File::options().read(true).write(true).open(unread).unwrap();
        assert_has_work(&hosts[2], "pipe");
        for ((running, host), failures) in running.into_iter().zip(&hosts).zip([1, 1, 0]) {
            let stderr = running.end().with_status(STATUS).stderr;
            assert_eq!(stderr.matches("cannot write pipe: nobody has read").count(), failures);
            assert_has_work(host, "a.json");
        }
    }

    #[test]
    fn a_file_keeps_its_permissions_and_a_new_one_gets_the_usual() {
        let host = Host::of(works_and_returns);
        fs::write(host.path("usual"), "").unwrap();
        // The second is renamed before it is replaced.
        for text in ["", "unfinished"] {
            fs::write(host.path("old"), text).unwrap();
            set_mode(&host, "old", 0o640);
            host.stderr("json=old,json=new");
            assert_eq!((mode(&host, "old"), mode(&host, "new")), (0o640, mode(&host, "usual")));
        }
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_the_status() {
        let host = Host::of(|case| {
            let limit = libc::rlimit { rlim_cur: 10_000, rlim_max: 10_000 };
            // SAFETY: the limit is readable.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
            works_and_returns(case);
        });
        fs::write(host.path("a.html"), "old").unwrap();
        let stderr = host.stderr("html=a.html");
        assert!(warnings(&stderr)[0].contains("cannot write a.html"), "{stderr}");
        assert_eq!((host.text("a.html").as_str(), host.files().len()), ("old", 1));
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_report_to_redirected_output_is_added_to_it() {
        let host = Host::of(works_and_returns);
        let log = host.run("folded=/dev/stdout").with_status(STATUS).stdout;
        assert!(log.contains("running 1 test") && log.ends_with("work 3145728\n"), "{log}");
    }
}
