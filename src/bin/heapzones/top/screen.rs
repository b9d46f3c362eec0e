//! The whole screen.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, Clear, Padding, Paragraph, Sparkline, Wrap};

use super::browser::{Browser, KEYS, Mode};
use super::listing::list;
use super::sheet::Row;
use super::summary::{self, Tone, roughly};
use super::table;
use super::views::View;
use super::watch::Watch;
use crate::text::names::{printable, shorten, shorten_path, width};
use crate::text::units::size;

/// The height of the selected row's chart, and the least height of a screen that has one.
const CHART: (u16, u16) = (6, 22);
/// The least width at which every tab shows its name.
const ALL_TABS: usize = 69;

pub fn draw(frame: &mut Frame, watch: &Watch, browser: &mut Browser) {
    let screen = frame.area();
    let head = head(watch, browser, screen.width.into());
    let chart = if screen.height >= CHART.1 && browser.place.site.is_none() { CHART.0 } else { 1 };
    let heights = [Length(head.height() as u16), Fill(1), Length(chart), Length(1)];
    let [top, body, chart, foot] = screen.layout(&Layout::vertical(heights));
    frame.render_widget(head, top);

    let place = &mut browser.place;
    let sheet = place.sheet(watch);
    let entries = list(&sheet, &place.choice);
    let selected = place.selected(&entries);
    let page = usize::from(body.height).saturating_sub(1).max(1);
    browser.page = page;
    let first = place.top.min(entries.len().saturating_sub(page));
    place.top = first.clamp((selected + 1).saturating_sub(page), selected);
    let mut position = sheet.estimated.clone().map(|note| note + " · ").unwrap_or_default();
    if let Some(entry) = entries.get(selected) {
        let shown = &entries[place.top..entries.len().min(place.top + page)];
        table::draw(frame, body, &sheet, place.choice.order(&sheet), shown, selected - place.top);
        draw_chart(frame, chart, entry.row, place.view, watch);
        position += &format!("{}/{}", selected + 1, entries.len());
    } else {
        let why = match () {
            () if watch.latest.is_none() => {
                "A program that calls report_on_exit() keeps a file \
                up to date when it is run with HEAPZONES=json=FILE,every=1s. A server can answer \
                a request with report().write_json(..)."
            }
            () if sheet.rows.is_empty() => place.view.if_empty(),
            () if place.choice.filter.is_empty() => "None in this zone. Esc goes back.",
            () => "Nothing matches the filter. Esc clears it.",
        };
        let block = Block::new().padding(Padding::uniform(1));
        frame.render_widget(Paragraph::new(why).wrap(Wrap { trim: true }).block(block).dim(), body);
        position.clear();
    }
    draw_foot(frame, foot, browser, position);
    if browser.mode == Mode::Help {
        draw_help(frame);
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Good => Style::new().green(),
        Tone::Plain => Style::new(),
        Tone::Doubtful => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
    }
}

fn head(watch: &Watch, browser: &Browser, columns: usize) -> Text<'static> {
    let (tone, status) = match (browser.is_paused, watch.latest.as_ref()) {
        (true, Some(reading)) => {
            (Tone::Doubtful, format!("paused, {}", summary::freshness(reading)))
        }
        _ => summary::status(watch),
    };
    let room = columns.saturating_sub(width(&status) + 2);
    let name = shorten(&watch.name, room);
    let gap = " ".repeat(room.saturating_sub(width(&name)) + 2);
    let mut lines = vec![name.bold() + Span::raw(gap) + Span::styled(status, style(tone))];
    lines.extend(summary::totals(watch, columns).map(Line::from));
    for (tone, alert) in summary::alerts(watch) {
        lines.push(Line::styled(shorten(&alert, columns), style(tone)));
    }

    let place = &browser.place;
    let tabs = View::TABS.into_iter().enumerate().map(|(at, view)| {
        let tab = Span::raw(match view == place.view || columns >= ALL_TABS {
            true => format!(" {} {} ", at + 1, view.name()),
            false => format!(" {} ", at + 1),
        });
        match () {
            () if view == place.view => tab.cyan().reversed().bold(),
            () if watch.sheet(view).rows.is_empty() => tab.dim(),
            () => tab,
        }
    });
    lines.extend([Line::default(), tabs.collect()]);
    let follows_zone = matches!(place.view, View::Zones | View::Runs | View::Sites);
    let zone = place.choice.zone.as_ref().filter(|_| follows_zone);
    let within = match &place.site {
        Some(site) => Some(("stacks of ", site.clone())),
        None => zone.map(|zone| ("in ", printable(zone))),
    };
    lines.extend(within.map(|(word, name)| {
        word.dim() + shorten_path(&name, columns.saturating_sub(word.len())).cyan()
    }));
    lines.into()
}

/// The selected row's names in full, and below them its history from zero.
fn draw_chart(frame: &mut Frame, area: Rect, row: &Row, view: View, watch: &Watch) {
    let history = &row.trend.history;
    let columns = usize::from(area.width);
    let last: Vec<u64> =
        history.iter().copied().skip(history.len().saturating_sub(columns)).collect();
    let (low, high) = (last.iter().min().unwrap_or(&0), last.iter().max().unwrap_or(&0));
    let unit = if view == View::Threads { "/s" } else { "" };
    let span = watch.span(last.len()).filter(|_| area.height > 1);
    let scale = span.map_or(String::new(), |span| {
        let (low, high) = (size(*low) + unit, size(*high) + unit);
        let range = if low == high { high } else { format!("{low} to {high}") };
        format!(" {range} in the last {} ", roughly(span))
    });
    let title = format!(" {} ", shorten(&row.title, columns.saturating_sub(width(&scale) + 3)));
    let block = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
    let block = block.title(title.not_dim()).title(Line::from(scale).right_aligned());
    // The latest reading is at the right edge, as in the rows.
    let [_, bars] =
        block.inner(area).layout(&Layout::horizontal([Fill(1), Length(last.len() as u16)]));
    frame.render_widget(block, area);
    // In thousandths, since the widget multiplies its values.
    let heights = last.iter().map(|value| (*value as f64 / (*high).max(1) as f64 * 1e3) as u64);
    frame.render_widget(Sparkline::default().data(heights).max(1000).cyan(), bars);
}

fn draw_foot(frame: &mut Frame, area: Rect, browser: &Browser, position: String) {
    let [left, right] =
        area.layout(&Layout::horizontal([Fill(1), Length(width(&position) as u16 + 1)]));
    frame.render_widget(Line::from(position).right_aligned().dim(), right);
    let filter = &browser.place.choice.filter;
    let mut line = Line::default();
    if browser.mode == Mode::Filtering || !filter.is_empty() {
        line.extend(["filter: ".dim(), filter.replace(char::is_control, "").yellow()]);
        if browser.mode == Mode::Filtering {
            let column = line.width().min(left.width.into()) as u16;
            frame.set_cursor_position((left.x + column, left.y));
        }
        line.push_span("  ");
    }
    let hints: &[_] = match browser.mode {
        Mode::Filtering => &[("Enter", "keep"), ("Esc", "clear")],
        _ => &[
            ("q", "quit"),
            ("?", "help"),
            ("Enter", "go in"),
            ("Esc", "back"),
            ("/", "filter"),
            ("s", "sort"),
            ("p", "pause"),
        ],
    };
    for (key, action) in hints {
        if line.width() + key.len() + 1 + action.len() <= left.width.into() {
            line.extend([key.bold(), format!(" {action}  ").dim()]);
        }
    }
    frame.render_widget(line, left);
}

fn draw_help(frame: &mut Frame) {
    let lines = KEYS.iter().map(|(keys, action)| format!("{keys:<10}").bold() + Span::raw(*action));
    let text: Text = lines.collect();
    let area =
        frame.area().centered(Length(text.width() as u16 + 4), Length(text.height() as u16 + 2));
    let block = Block::bordered().title(" keys ").padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(text).block(block), area);
}
