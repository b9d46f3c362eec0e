//! The figures that belong to no group.

use super::{Tables, print_table};

impl Tables<'_> {
    pub fn further(&self) {
        let ours = |workload| self.get("heapzones", workload);
        let system = |workload| self.get("system", workload);
        let against =
            |contestant, workload, bare| self.ratio(self.get(contestant, workload), system(bare));
        let alone = |workload| Some(self.amount(ours(workload)?));
        let extra = |workload| Some(ours(workload)? - system(workload)?);
        let kib = |workload| Some(format!("{:.2} KiB", extra(workload)? / 1024.0));
        let pairs = |contestant, workload| against(contestant, workload, "pair");
        let rate = |nanos: Option<f64>| {
            nanos.filter(|_| !self.instructions).map(|nanos| format!("{:.0}", 1e9 / nanos))
        };
        #[rustfmt::skip]
        let rows = [
            ("`zone(\"name\")` round a pair, against the bare pair", pairs("heapzones", "named")),
            ("`measure` round a pair", pairs("heapzones", "measure")),
            ("`phase` round a pair", pairs("heapzones", "phase")),
            ("not installed: `zone(\"name\")` round a pair", pairs("uninstalled", "named")),
            ("not installed: `measure` round a pair", pairs("uninstalled", "measure")),
            ("not installed: `phase` round a pair", pairs("uninstalled", "phase")),
            ("syn with the census on", against("census", "syn", "syn")),
            ("one thread allocates and another frees", against("heapzones", "remote", "remote")),
            ("pair at depth 8 with 10,000 zones, against depth 2", self.ratio(self.get("deep", "pair"), ours("pair"))),
            ("`snapshot` of 1,000 zones on 8 threads", alone("snapshot")),
            ("`snapshot` of 10,000 zones on 8 threads", alone("snapshot-zones")),
            ("`snapshot` of 1,000 zones on 80 threads", alone("snapshot-threads")),
            ("a request to the server example, against `System`", against("heapzones", "server", "server")),
            ("its requests a second, with the allocator", rate(ours("server"))),
            ("its requests a second, without", rate(system("server"))),
            ("resident memory added to a block", extra("block-bytes").map(|bytes| format!("{bytes:.1} B"))),
            ("resident memory added to a thread that uses three zones", kib("thread-bytes")),
            ("resident memory of a zone that one thread uses", kib("zone-bytes")),
        ];
        let row = |(what, figure): (&str, Option<String>)| Some(vec![what.to_owned(), figure?]);
        let rows: Vec<_> = rows.into_iter().filter_map(row).collect();
        print_table(&["Further costs", "heapzones"], &rows);
    }
}
