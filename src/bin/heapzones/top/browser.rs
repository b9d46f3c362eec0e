//! Where the reader is, and what each key does.

use std::borrow::Cow;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::listing::{Choice, Entry, list};
use super::sheet::Sheet;
use super::views::{self, View};
use super::watch::Watch;

pub const KEYS: &[(&str, &str)] = &[
    ("1-7, Tab", "choose a view"),
    ("↑ ↓, k j", "select a row; also PgUp, PgDn, Home and End"),
    ("← →, h l", "fold and unfold a zone or a stack"),
    ("Enter", "go into a zone, then its sites, then a site's stacks"),
    ("Esc", "clear the filter, or go back"),
    ("/", "filter by name"),
    ("s S, > <", "sort by the next or the previous column"),
    ("r", "reverse the order"),
    ("p, Space", "pause and resume"),
    ("q", "quit"),
];

/// One step on the way down. Going back restores all of it.
#[derive(Clone)]
pub struct Place {
    pub view: View,
    /// The key of the site whose stacks are shown.
    pub site: Option<String>,
    pub choice: Choice,
    /// The selected row's key. Until a key selects one, it is whichever row comes first.
    selected: Option<String>,
    /// The first row on the screen.
    pub top: usize,
}

impl Place {
    fn new(view: View, zone: Option<String>) -> Self {
        let choice = Choice { zone, ..Choice::default() };
        Self { view, site: None, choice, selected: None, top: 0 }
    }

    pub fn sheet<'a>(&self, watch: &'a Watch) -> Cow<'a, Sheet> {
        let sheet = watch.sheet(self.view);
        let Some(key) = &self.site else { return Cow::Borrowed(sheet) };
        let site = sheet.rows.iter().find(|row| row.key == *key);
        let found = watch.report().and_then(|report| report.stacks.as_ref()).zip(site);
        Cow::Owned(found.map(|(stacks, site)| views::callers(stacks, site)).unwrap_or_default())
    }

    pub fn selected(&self, entries: &[Entry]) -> usize {
        let is_selected = |entry: &Entry| Some(&entry.row.key) == self.selected.as_ref();
        entries.iter().position(is_selected).unwrap_or(0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Browsing,
    Filtering,
    Help,
}

pub struct Browser {
    pub place: Place,
    pub mode: Mode,
    pub is_paused: bool,
    /// How many rows the screen has room for.
    pub page: usize,
    /// The places that Enter has left.
    way_back: Vec<Place>,
    /// How each view was when it was last left for another.
    tabs: [Place; View::TABS.len()],
}

impl Browser {
    pub fn new() -> Self {
        let tabs = View::TABS.map(|view| Place::new(view, None));
        let (place, way_back) = (tabs[0].clone(), Vec::new());
        Self { place, mode: Mode::Browsing, is_paused: false, page: 1, way_back, tabs }
    }

    /// Returns whether to go on.
    pub fn press(&mut self, key: KeyEvent, watch: &Watch) -> bool {
        // Windows reports AltGr, which types ordinary characters, as Ctrl and Alt together.
        let is_control = key.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL;
        let code = match key.code {
            KeyCode::Char('c') if is_control => return false,
            KeyCode::Char('h') if is_control => KeyCode::Backspace,
            _ if is_control => return true,
            code => code,
        };
        let filter = &mut self.place.choice.filter;
        match (self.mode, code) {
            (Mode::Filtering, KeyCode::Char(c)) => filter.push(c),
            (Mode::Filtering, KeyCode::Backspace) => drop(filter.pop()),
            (Mode::Filtering, KeyCode::Enter) => self.mode = Mode::Browsing,
            (_, KeyCode::Char('q')) => return false,
            (Mode::Help, _) => self.mode = Mode::Browsing,
            _ => {
                self.mode = Mode::Browsing;
                self.browse(code, watch);
            }
        }
        true
    }

    fn browse(&mut self, code: KeyCode, watch: &Watch) {
        let sheet = self.place.sheet(watch);
        let (tab, tabs) = (self.place.view as usize, View::TABS.len());
        let place = &mut self.place;
        match code {
            KeyCode::Char(digit @ '1'..='7') => self.switch(digit as usize - '1' as usize),
            KeyCode::Tab => self.switch((tab + 1) % tabs),
            KeyCode::BackTab => self.switch((tab + tabs - 1) % tabs),
            KeyCode::Char('?') | KeyCode::F(1) => self.mode = Mode::Help,
            KeyCode::Char('/') => self.mode = Mode::Filtering,
            KeyCode::Char('p' | ' ') => self.is_paused = !self.is_paused,
            KeyCode::Char('r') => place.choice.reversed = !place.choice.reversed,
            KeyCode::Char('s' | '>') => sort_by_next(&mut place.choice, &sheet, false),
            KeyCode::Char('S' | '<') => sort_by_next(&mut place.choice, &sheet, true),
            KeyCode::Esc | KeyCode::Backspace => self.go_back(),
            _ => self.act_on_row(code, &sheet),
        }
    }

    fn act_on_row(&mut self, code: KeyCode, sheet: &Sheet) {
        let place = &mut self.place;
        let entries = list(sheet, &place.choice);
        let at = place.selected(&entries);
        let Some(entry) = entries.get(at) else { return };
        let key = &entry.row.key;
        let to = match code {
            KeyCode::Up | KeyCode::Char('k') => at.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => at + 1,
            KeyCode::PageUp => at.saturating_sub(self.page),
            KeyCode::PageDown => at + self.page,
            KeyCode::Home | KeyCode::Char('g') => 0,
            KeyCode::End | KeyCode::Char('G') => usize::MAX,
            KeyCode::Left | KeyCode::Char('h') if entry.has_children && !entry.is_folded => {
                place.choice.folded.insert(key.clone());
                at
            }
            KeyCode::Left | KeyCode::Char('h') => {
                let parent = entry.row.parent.map(|parent| &sheet.rows[parent].key);
                entries.iter().position(|entry| Some(&entry.row.key) == parent).unwrap_or(at)
            }
            KeyCode::Right | KeyCode::Char('l') => {
                let was_folded = place.choice.folded.remove(key);
                at + usize::from(entry.has_children && !was_folded)
            }
            KeyCode::Enter => return self.go_into(entry),
            _ => return,
        };
        place.selected = Some(entries[to.min(entries.len() - 1)].row.key.clone());
    }

    fn go_into(&mut self, entry: &Entry) {
        let Place { view, choice, .. } = &self.place;
        let Some(zone) = entry.row.zone.clone() else { return };
        let zone = Some(zone).filter(|zone| zone != "/");
        let next = match view {
            View::Sites => Place {
                site: Some(entry.row.key.clone()),
                ..Place::new(View::Sites, choice.zone.clone())
            },
            View::Zones if zone == choice.zone || !entry.has_children => {
                Place::new(View::Sites, zone)
            }
            _ => Place::new(View::Zones, zone),
        };
        self.place.selected = Some(entry.row.key.clone());
        self.way_back.push(std::mem::replace(&mut self.place, next));
    }

    fn go_back(&mut self) {
        if !self.place.choice.filter.is_empty() {
            self.place.choice.filter.clear();
        } else if let Some(place) = self.way_back.pop() {
            self.place = place;
        }
    }

    /// The zone that the reader went into stays chosen.
    fn switch(&mut self, tab: usize) {
        if self.place.site.is_some() {
            self.place = self.way_back.pop().unwrap_or_else(|| self.tabs[tab].clone());
        }
        let zone = self.place.choice.zone.clone();
        self.tabs[self.place.view as usize] = self.place.clone();
        self.place = self.tabs[tab].clone();
        self.place.choice.zone = zone;
    }
}

fn sort_by_next(choice: &mut Choice, sheet: &Sheet, is_backwards: bool) {
    let Some((now, _)) = choice.order(sheet) else { return };
    let columns = sheet.headings.len();
    let step = if is_backwards { columns - 1 } else { 1 };
    let mut following = (1..columns).map(|steps| (now + steps * step) % columns);
    choice.sorted_by = following.find(|column| sheet.headings[*column] != "history");
    choice.reversed = false;
}
