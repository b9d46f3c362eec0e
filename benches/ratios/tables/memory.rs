//! Resident memory.

use super::{Tables, print_list, print_table, row};
use crate::contestants::contestant;
use crate::options::group;
use crate::workloads::Group;

impl Tables<'_> {
    pub fn blocks(&self) {
        let rows = group(Group::Blocks).filter_map(|workload| {
            let cell = |ours| {
                let bare = self.get(contestant(ours).bare, workload)?;
                let added = self.get(ours, workload)? - bare;
                Some(format!("{} B ({}%)", tenths(added), tenths(100.0 * added / bare)))
            };
            let size = workload.strip_prefix("block-bytes-").unwrap_or("16 to 255");
            let cells = ["heapzones", "heapzones-mimalloc", "heapzones-jemalloc"].map(cell);
            row(&format!("{size} bytes"), cells)
        });
        let header = ["Resident memory added to a block of", "`System`", "mimalloc", "jemalloc"];
        print_table(&header, &rows.collect::<Vec<_>>());
    }

    pub fn records(&self) {
        let ours = |workload| self.get("heapzones", workload).map(bytes);
        let added =
            |by, to, workload| Some(bytes(self.get(by, workload)? - self.get(to, workload)?));
        #[rustfmt::skip]
        let rows = [
            ("a thread that uses three zones", added("heapzones", "system", "thread-bytes")),
            ("a zone that one thread uses", added("heapzones", "system", "zone-bytes")),
            ("each further thread in a zone", ours("visit-bytes")),
            ("what the census adds to that", added("census", "heapzones", "visit-bytes")),
            ("50,000 scopes, made and dropped by one thread", ours("scope-bytes-1")),
            ("the same, by each of 32 threads in turn", ours("scope-bytes-32")),
        ];
        print_list(["Resident memory of", "heapzones"], rows);
    }
}

fn tenths(figure: f64) -> String {
    format!("{figure:.1}").replace("-0.0", "0.0")
}

fn bytes(bytes: f64) -> String {
    match bytes / 1024.0 {
        ..1.0 => format!("{bytes:.0} B"),
        kib @ ..1024.0 => format!("{kib:.1} KiB"),
        kib => format!("{:.1} MiB", kib / 1024.0),
    }
}
