//! Which files exist and whose they are: after each ending, a restart, a second process and a fork.

use std::time::Duration;
use std::{fs, process, thread};

use heapzones::{Ending, Zone};

use crate::child::eventually;
use crate::host::{Host, Running, STATUS, say_ready, warnings};

/// Makes the guard, and then ends as `case` says. By default it waits for the file `stop-PID`.
fn program(case: &str) {
    #[cfg(unix)]
    let _report = crate::signals::guard();
    #[cfg(not(unix))]
    let _report = heapzones::report_on_exit();
    crate::work();
    match case {
        "return" => {}
        "panic" => panic!("the host's own failure"),
        "exit" => process::exit(3),
        "abort" => process::abort(),
        #[cfg(unix)]
        number if number.parse::<i32>().is_ok() => crate::signals::raise(number.parse().unwrap()),
        _ => {
            say_ready();
            while !fs::exists(format!("stop-{}", process::id())).unwrap() {
                thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

/// Runs [`program`] in the host's folder to its end, and returns its id.
fn run(host: &Host, case: &str, items: &str) -> u32 {
    let running = host.start_case(case, items);
    let id = running.child.id();
    assert_eq!(warnings(&running.end().stderr), [""; 0]);
    id
}

/// Starts [`program`], and returns once it has its guard and is waiting.
fn start(host: &Host, items: &str) -> (u32, Running) {
    let running = host.start_case("wait", items);
    host.wait_until_ready();
    eventually(|| fs::remove_file(host.path("ready")).ok()).unwrap();
    (running.child.id(), running)
}

/// Lets a waiting program return, and gives its stderr.
fn stop(host: &Host, running: Running) -> String {
    let path = host.path(&format!("stop-{}", running.child.id()));
    fs::write(&path, "").unwrap();
    let stderr = running.end().with_status(STATUS).stderr;
    fs::remove_file(path).unwrap();
    stderr
}

/// Starts [`program`], kills it once it has rewritten `a.json`, and returns its id.
fn kill_after_a_periodic_report(host: &Host, items: &str) -> u32 {
    let (id, running) = start(host, &format!("every=5ms,{items}"));
    eventually(|| host.report("a.json").snapshot.get("/work").map(drop)).unwrap();
    drop(running);
    id
}

/// The process that wrote a file, and how that ended.
#[track_caller]
fn owner(host: &Host, name: &str) -> (u32, Ending) {
    let report = host.report(name);
    (report.process.unwrap().id, report.ended.unwrap())
}

#[track_caller]
fn assert_files(host: &Host, expected: &[&str]) {
    let mut expected = expected.to_vec();
    expected.sort();
    assert_eq!(host.files(), expected);
}

#[test]
fn each_ending_leaves_this_runs_file_and_the_next_run_keeps_it_if_it_ended_badly() {
    let host = Host::of(program);
    let mut cases = vec![("return", Ending::Return, false), ("panic", Ending::Panic, true)];
    if cfg!(unix) {
        cases.extend([
            ("exit", Ending::Exit, false),
            ("2", Ending::Signal(2), true),
            ("15", Ending::Signal(15), true),
            ("abort", Ending::Signal(6), true),
            ("9", Ending::Running, true),
        ]);
    } else {
        cases.push(("abort", Ending::Running, true));
    }
    for (case, ending, is_kept) in cases {
        let host = host.case("");
        run(&host, "return", "json=a.json");
        let id = run(&host, case, "json=a.json");
        assert_files(&host, &["a.json"]);
        assert_eq!(owner(&host, "a.json"), (id, ending));
        let has_work = host.report("a.json").snapshot.get("/work").is_some();
        assert_eq!(has_work, ending != Ending::Running, "{case}");

        let next = run(&host, "return", "json=a.json");
        assert_eq!(owner(&host, "a.json"), (next, Ending::Return));
        assert_files(&host, &["a.json", "a.previous.json"][..1 + usize::from(is_kept)]);
        assert!(!is_kept || owner(&host, "a.previous.json") == (id, ending), "{case}");
    }
}

#[cfg(unix)]
#[test]
fn signals_off_leaves_the_start_up_file_and_starts_no_thread() {
    let host = Host::of(|case| {
        let threads = || fs::read_dir("/proc/self/task").map_or(0, Iterator::count);
        let before = threads();
        let _report = heapzones::report_on_exit();
        assert_eq!(threads(), before);
        program(case);
    });
    let running = host.start_case("15", "json=a.json,signals=off");
    let id = running.child.id();
    running.end().with_signal(15);
    assert_eq!(owner(&host, "a.json"), (id, Ending::Running));
}

#[test]
fn a_crash_loop_keeps_the_last_full_report() {
    let host = Host::of(program);
    let items = "json=a.json,html=a.html";
    let killed = kill_after_a_periodic_report(&host, items);
    let page = host.text("a.html");
    for _ in 0..2 {
        let (id, _killed_at_once) = start(&host, items);
        assert_eq!(owner(&host, "a.json"), (id, Ending::Running));
        assert_eq!(owner(&host, "a.previous.json"), (killed, Ending::Running));
        assert_eq!(host.text("a.previous.html"), page);
    }
    let killed_later = kill_after_a_periodic_report(&host, items);
    run(&host, "return", items);
    assert_eq!(owner(&host, "a.previous.json").0, killed_later);
    assert_files(&host, &["a.json", "a.html", "a.previous.json", "a.previous.html"]);
}

#[test]
fn a_restart_with_the_same_process_id_keeps_the_killed_runs_file() {
    let host = Host::of(|case| {
        if case == "restart" {
            // What a killed run with this id would have left.
            let mut report = heapzones::report();
            report.ended = Some(Ending::Running);
            report.process.as_mut().unwrap().started -= Duration::from_secs(60);
            report
                .write_json(fs::File::create(format!("{}.json", process::id())).unwrap())
                .unwrap();
        }
        program("return");
    });
    let id = run(&host, "restart", "json=%p.json");
    assert_eq!(owner(&host, &format!("{id}.json")), (id, Ending::Return));
    assert_eq!(owner(&host, &format!("{id}.previous.json")), (id, Ending::Running));
}

#[test]
fn a_file_that_is_no_finished_report_is_kept_unless_it_is_empty() {
    let host = Host::of(program);
    for text in ["", "notes", "{\"ended\": \"ret", "[]", "{\"ended\": 7, \"process\": 7}"] {
        let host = host.case("");
        fs::write(host.path("a.json"), text).unwrap();
        run(&host, "return", "json=a.json");
        let kept = fs::read_to_string(host.path("a.previous.json")).ok();
        assert_eq!(kept.as_deref(), Some(text).filter(|text| !text.is_empty()));
    }
}

#[test]
fn a_second_process_writes_beside_the_first_and_says_so() {
    let host = Host::of(program);
    for items in ["json=a.json,folded=a", "folded=a,json=a.json,every=1ms"] {
        let host = host.case("");
        // Windows has a gap between one version's lock and the next.
        if cfg!(windows) && items.contains("every") {
            continue;
        }
        let (first, first_running) = start(&host, items);
        let (second, second_running) = start(&host, items);
        let (json, folded) = (format!("a.{second}.json"), format!("a.{second}"));
        // It keeps its names, though the first ones have become free.
        assert_eq!(stop(&host, first_running), "");
        let stderr = stop(&host, second_running);
        assert!(matches!(warnings(&stderr)[..], [line, _] if line.ends_with(&json)), "{stderr}");
        assert_files(&host, &["a.json", "a", &json, &folded]);
        assert_eq!(owner(&host, "a.json"), (first, Ending::Return));
        assert_eq!(owner(&host, &json), (second, Ending::Return));
    }
}

#[cfg(unix)]
#[test]
fn processes_that_start_together_each_get_a_file() {
    let host = Host::of(program);
    // They also race to rename this.
    let killed = kill_after_a_periodic_report(&host, "json=a.json");
    let running = [(); 6].map(|()| host.start_case("wait", "json=a.json"));
    let mut ids = running.each_ref().map(|running| running.child.id()).to_vec();
    let reports = || host.files().into_iter().filter(|name| name.ends_with(".json"));
    eventually(|| (reports().count() == 7).then_some(())).unwrap();
    running.into_iter().for_each(|running| drop(stop(&host, running)));
    ids.push(killed);
    ids.sort();
    let mut owners: Vec<_> = reports().map(|name| owner(&host, &name).0).collect();
    owners.sort();
    assert_eq!(owners, ids);
}

#[cfg(unix)]
#[test]
fn containers_with_one_process_id_each_get_a_file() {
    let host = Host::of(|_| {
        // Each lock stands for another container's process.
        let _others = ["a.json".to_owned(), format!("a.{}.json", process::id())].map(|name| {
            let file = fs::File::create(name).unwrap();
            file.lock().unwrap();
            file
        });
        program("return");
    });
    let running = host.start("json=a.json", |_| {});
    let id = running.child.id();
    running.end().with_status(STATUS);
    assert_eq!(owner(&host, &format!("a.{id}-2.json")), (id, Ending::Return));
    assert_eq!(host.text("a.json") + &host.text(&format!("a.{id}.json")), "");
}

#[test]
fn the_guards_of_one_process_share_a_file() {
    let host = Host::of(|_| {
        drop(heapzones::report_on_exit());
        let _outer = heapzones::report_on_exit();
        drop(heapzones::report_on_exit());
        Zone::named("last");
    });
    let id = run(&host, "", "json=a.json");
    assert_files(&host, &["a.json"]);
    assert_eq!(owner(&host, "a.json"), (id, Ending::Return));
    assert!(host.report("a.json").snapshot.get("/last").is_some());
}

#[cfg(unix)]
#[test]
fn a_file_that_was_moved_away_is_made_again_but_not_over_anothers() {
    let host = Host::of(program);
    let (first, running) = start(&host, "json=a.json");
    fs::rename(host.path("a.json"), host.path("moved")).unwrap();
    assert_eq!(stop(&host, running), "");
    assert_eq!(owner(&host, "a.json"), (first, Ending::Return));

    let (second, running) = start(&host, "json=a.json");
    fs::rename(host.path("a.json"), host.path("moved")).unwrap();
    let third = run(&host, "return", "json=a.json");
    stop(&host, running);
    assert_eq!(owner(&host, "a.json"), (third, Ending::Return));
    assert_eq!(owner(&host, &format!("a.{second}.json")), (second, Ending::Return));
}

#[cfg(unix)]
#[test]
fn a_forked_child_has_a_file_of_its_own_even_after_its_parents_last_report() {
    let host = Host::of(|case| {
        let mut report = Some(heapzones::report_on_exit());
        if case == "late" {
            report = None;
        }
        let status = crate::child::forked(|| {
            let _own = (case != "inherited").then(heapzones::report_on_exit);
            crate::work();
            fs::write("child", process::id().to_string()).unwrap();
            process::exit(3);
        });
        assert_eq!(libc::WEXITSTATUS(status), 3);
        drop(report);
    });
    for (case, path, parents, childs) in [
        ("inherited", "a.json", "a.json", "a.%p.json"),
        ("inherited", "%p.json", "%p.json", "%p.json"),
        ("own", "a.json", "a.json", "a.%p.json"),
        ("late", "a.json", "a.json", "a.%p.json"),
    ] {
        let host = host.case(case);
        let running = host.start(&format!("json={path},signals=off"), |_| {});
        let parent = running.child.id();
        let stderr = running.end().with_status(STATUS).stderr;
        let child = host.text("child");
        let (parents, childs) =
            (parents.replace("%p", &parent.to_string()), childs.replace("%p", &child));
        assert_files(&host, &["child", &parents, &childs]);
        assert_eq!(warnings(&stderr).len(), usize::from(path == "a.json"), "{stderr}");
        assert_eq!(owner(&host, &parents), (parent, Ending::Return));
        assert_eq!(owner(&host, &childs), (child.parse().unwrap(), Ending::Exit));
        let report = host.report(&childs);
        assert!(report.process.unwrap().forked && report.snapshot.get("/work").is_some());
    }
}

#[test]
fn the_next_run_removes_the_temporary_files_of_killed_writers_only() {
    let host = Host::of(program);
    for name in [".heapzones-killed.tmp", ".heapzones-notes", "other.tmp"] {
        fs::write(host.path(name), "half").unwrap();
    }
    let in_use = fs::File::create(host.path(".heapzones-in-use.tmp")).unwrap();
    in_use.lock().unwrap();
    run(&host, "return", "json=a.json");
    assert_files(&host, &[".heapzones-in-use.tmp", ".heapzones-notes", "other.tmp", "a.json"]);
}
