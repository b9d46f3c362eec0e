//! `--debug-file`: finds the names of frames that have only a build id and an address.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use heapzones::internal::debug_file::{DebugFile, Symbolizer};
use heapzones::{Frame, Report};

use crate::text::names::printable;
use crate::{Result, warn};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct DebugFiles {
    /// Find functions and lines in this binary, split debug file, or folder of them
    #[arg(long = "debug-file", value_name = "PATH")]
    debug_files: Vec<PathBuf>,
}

/// The file name of each module, by its build id.
type Modules = BTreeMap<String, String>;

/// The files that were found for some modules, with the names that have been read from them.
pub struct Opened {
    modules: Modules,
    files: Vec<(PathBuf, Symbolizer)>,
}

impl DebugFiles {
    /// Names the frames of all the reports that one command reads, and warns of the build ids that
    /// it lacks. A file that is damaged, or that belongs to none of the reports, is an error.
    pub fn symbolize<'a>(&self, reports: impl IntoIterator<Item = &'a mut Report>) -> Result<()> {
        self.symbolize_quietly(reports, &mut None)?.iter().for_each(|warning| warn(warning));
        Ok(())
    }

    /// As [`Self::symbolize`], but returns the warnings. `opened` carries the files from one call to
    /// the next, until the modules change or there is an error.
    pub fn symbolize_quietly<'a>(
        &self,
        reports: impl IntoIterator<Item = &'a mut Report>,
        opened: &mut Option<Opened>,
    ) -> Result<Vec<String>> {
        if self.debug_files.is_empty() {
            return Ok(Vec::new());
        }
        let mut reports: Vec<_> = reports.into_iter().collect();
        let modules = modules_of(reports.iter().flat_map(|report| stacks(report)).flatten());
        if modules.is_empty() {
            return Ok(vec!["--debug-file is not used: no call stack has a build id".to_owned()]);
        }
        let unnamed = |reports: &[&mut Report]| {
            modules_of(reports.iter().flat_map(|report| stacks(report)).flat_map(hides_the_site))
        };
        let mut files = match opened.take() {
            Some(opened) if opened.modules == modules => opened.files,
            _ => {
                let needed = Some(unnamed(&reports)).filter(|it| !it.is_empty());
                self.open_all(&modules, needed.as_ref().unwrap_or(&modules))?
            }
        };
        for (path, symbolizer) in &mut files {
            for report in &mut reports {
                symbolizer.symbolize(report).map_err(|error| {
                    let (path, id) = (name(path), symbolizer.file.build_id().unwrap_or_default());
                    format!("{path}: the debug information for build id {id} is damaged: {error}")
                })?;
            }
        }
        let mut lacking = unnamed(&reports);
        lacking.retain(|id, _| {
            !files.iter().any(|(_, it)| it.file.has_lines() && it.file.build_id() == Some(id))
        });
        *opened = Some(Opened { modules, files });
        let lacking = lacking.into_iter().map(|module| list(&Modules::from([module])));
        Ok(lacking.map(|module| format!("no debug information was found for {module}")).collect())
    }

    /// Opens the files that belong to the modules. An error names those that are `needed`.
    fn open_all(&self, modules: &Modules, needed: &Modules) -> Result<Vec<(PathBuf, Symbolizer)>> {
        let (mut files, needed) = (Vec::new(), list(needed));
        for path in &self.debug_files {
            if path.is_dir() {
                search(path, modules, &mut files);
            } else {
                let refusal = |cause| format!("{}: {cause}. The report needs {needed}", name(path));
                files.push((path.clone(), open(path, modules).map_err(refusal)?));
            }
        }
        // Where several files have one build id, those with lines leave little for the others.
        files.sort_by_key(|(_, file)| !file.has_lines());
        Ok(files.into_iter().map(|(path, file)| (path, file.into())).collect())
    }
}

/// Opens a file that the user named, or says why it is of no use.
fn open(path: &Path, modules: &Modules) -> Result<DebugFile> {
    // A DWARF package has no build id or line tables. It is found from the binary beside it.
    let is_package = path.extension().is_some_and(|extension| extension == "dwp");
    let file = DebugFile::open(&if is_package { path.with_extension("") } else { path.into() });
    let file = file.map_err(|error| match is_package {
        true => format!("a .dwp file needs its binary beside it: {error}"),
        false => format!("cannot read it as a binary or a debug file: {error}"),
    })?;
    match file.build_id() {
        Some(id) if modules.contains_key(id) => Ok(file),
        Some(id) => Err(format!("it is of another build, with the build id {id}")),
        None => Err("it has no build id".to_owned()),
    }
}

/// Adds the files below a folder that belong to one of the modules. It follows no link to a folder.
fn search(folder: &Path, modules: &Modules, files: &mut Vec<(PathBuf, DebugFile)>) {
    let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            search(&path, modules, files);
        } else if let Ok(file) = open(&path, modules) {
            files.push((path, file));
        }
    }
}

fn stacks(report: &Report) -> impl Iterator<Item = &[Frame]> {
    report.stacks.iter().flat_map(|stacks| &stacks.rows).map(|row| &*row.frames)
}

/// The first frame without a file, if it may be the line that the user is looking for. The C
/// library's frames at the outer end of a stack are not.
fn hides_the_site(frames: &[Frame]) -> Option<&Frame> {
    let first = frames.first().filter(|frame| frame.file.is_none());
    let own = frames.iter().position(|frame| frame.own).unwrap_or(0);
    first.or(frames[..own].iter().find(|frame| frame.file.is_none() && frame.function.is_none()))
}

fn modules_of<'a>(frames: impl Iterator<Item = &'a Frame>) -> Modules {
    let mut modules = Modules::new();
    for frame in frames {
        if let Some(id) = frame.build_id.as_deref().filter(|id| !modules.contains_key(*id)) {
            modules.insert(id.to_owned(), frame.module.as_deref().unwrap_or_default().to_owned());
        }
    }
    modules
}

fn list(modules: &Modules) -> String {
    let each = modules.iter().map(|(id, module)| format!("build id {id} ({module})"));
    printable(&each.collect::<Vec<_>>().join(" or "))
}

fn name(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
