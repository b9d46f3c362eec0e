use crate::block;
use heapzones::{Zone, phase};
use std::num::ParseIntError;

#[test]
fn each_call_is_a_run_however_it_returns() {
    #[phase]
    fn load(size: &str) -> Result<Vec<u8>, ParseIntError> {
        Ok(block(size.parse()?))
    }

    assert!(load("500").is_ok() && load("x").is_err() && load("70").is_ok());
    let stats = Zone::named("load").phase_stats().unwrap();
    assert_eq!((stats.runs, stats.max, stats.total), (3, 500, 570));
}

#[test]
fn a_label_borrows_the_parameters_and_is_not_counted() {
    struct Compiler(u32);

    impl Compiler {
        #[phase("emit", label = format!("{name}.{}", self.0),)]
        fn run(&mut self, name: String) -> String {
            self.0 += 1;
            name
        }

        #[phase(label = name)]
        fn link(self, name: String) -> String {
            name
        }
    }

    let mut compiler = Compiler(1);
    let name = compiler.run("main".to_owned());
    assert_eq!(compiler.link(name), "main");
    for (zone, label) in [("emit", "main.1"), ("link", "main")] {
        let stats = Zone::named(zone).phase_stats().unwrap();
        assert_eq!((stats.inputs[0].label.as_str(), stats.total), (label, 0));
    }
}
