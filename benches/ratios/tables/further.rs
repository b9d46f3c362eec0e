//! The times that belong to no group.

use super::{Tables, print_list, print_table, row};
use crate::contestants::CONTESTANTS;

impl Tables<'_> {
    fn against_system(&self, contestant: &str, workload: &str, bare: &str) -> Option<String> {
        self.ratio(self.get(contestant, workload), self.get("system", bare))
    }

    pub fn stacks(&self) {
        let on_syn = |contestant| [self.against_system(contestant, "syn", "syn")];
        let ours = CONTESTANTS.iter().filter(|contestant| contestant.binary == "stacks");
        let mut rows: Vec<_> = ours.filter_map(|ours| row(ours.label, on_syn(ours.name))).collect();
        if !rows.is_empty() {
            rows.extend(row("dhat", on_syn("dhat")));
        }
        print_table(&["Call stacks, against `System`", "syn"], &rows);
    }

    pub fn services(&self) {
        let services = [
            ("JSON orders, on mimalloc", "service", "mimalloc", "heapzones-mimalloc"),
            ("an empty handler, on mimalloc", "service-empty", "mimalloc", "heapzones-mimalloc"),
            ("the server example, on `System`", "server", "system", "heapzones"),
        ];
        let (title, rate): (_, fn(f64) -> f64) = match self.instructions {
            true => ("Instructions a request", |instructions| instructions),
            false => ("Requests a second", |nanos| 1e9 / nanos),
        };
        let rows = services.into_iter().filter_map(|(label, workload, bare, ours)| {
            let (bare, ours) = (rate(self.get(bare, workload)?), rate(self.get(ours, workload)?));
            let share = format!("{:.1}%", 100.0 * ours / bare);
            Some(vec![label.to_owned(), format!("{bare:.0}"), format!("{ours:.0}"), share])
        });
        print_table(&[title, "bare", "heapzones", "share"], &rows.collect::<Vec<_>>());
    }

    pub fn calls(&self) {
        let calls = [("`zone(\"name\")`", "named"), ("`measure`", "measure"), ("`phase`", "phase")];
        let rows = calls.into_iter().filter_map(|(label, workload)| {
            let cell = |contestant| self.against_system(contestant, workload, "pair");
            row(label, ["heapzones", "uninstalled"].map(cell))
        });
        let header = ["Round a pair, against the bare pair", "installed", "not installed"];
        print_table(&header, &rows.collect::<Vec<_>>());
    }

    pub fn scale(&self) {
        let ours = |workload| Some(self.amount(self.get("heapzones", workload)?));
        #[rustfmt::skip]
        let rows = [
            ("`snapshot` of 1,000 zones on 8 threads", ours("snapshot")),
            ("`snapshot` of 10,000 zones on 8 threads", ours("snapshot-zones")),
            ("`snapshot` of 1,000 zones on 80 threads", ours("snapshot-threads")),
            ("`check_budget` far from the budget; 100 children, 64 threads", ours("check-far")),
            ("it and a pair, 20 kB from the budget; 1,000 children, 500 threads", ours("check-near")),
            ("`measure`, nested 1,000 deep", ours("measure-1000")),
            ("`measure`, nested 10,000 deep", ours("measure-10000")),
            ("`phase`, nested 1,000 deep", ours("phase-1000")),
            ("`phase`, nested 10,000 deep", ours("phase-10000")),
            ("`Parcel::adopt` of ten blocks", ours("adopt-10")),
            ("`Parcel::adopt` of a million", ours("adopt-1000000")),
            ("the slowest `StatsScope::new` after 3 million scoped blocks are freed", ours("pause")),
        ];
        print_list(["At scale", "heapzones"], rows);
    }
}
