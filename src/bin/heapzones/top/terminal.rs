//! Taking the terminal over, following the source and the keys, and giving the terminal back.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use signal_hook::consts::TERM_SIGNALS;

use super::browser::Browser;
use super::screen;
use super::source::{Reading, Source};
use super::watch::Watch;

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(100);
/// How often the age of the figures is drawn again when nothing else happens.
const REDRAW: Duration = Duration::from_millis(500);

enum Message {
    Source(Box<crate::Result<Reading>>),
    Terminal(io::Result<Event>),
}

pub fn run(source: Source, watch: Watch) -> io::Result<()> {
    let signal = Arc::new(AtomicUsize::new(0));
    let hang_up = [
        #[cfg(unix)]
        signal_hook::consts::SIGHUP,
    ];
    for &number in TERM_SIGNALS.iter().chain(&hang_up) {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    // This also has a panic restore the terminal.
    let result = ratatui::try_init().and_then(|mut terminal| {
        let result = show(&mut terminal, watch, source, &signal);
        if terminal.show_cursor().is_err() {
            // It is gone, and dropping it would panic when it tries to say so there.
            std::mem::forget(terminal);
        }
        result
    });
    let restored = ratatui::try_restore();
    match signal.load(Ordering::SeqCst) {
        0 => result.and(restored),
        number => signal_hook::low_level::emulate_default_handler(number as i32),
    }
}

/// Either a slow source or a terminal that has hung up can hold its reader for long, so each has
/// a thread, which ends with the process.
fn listen(mut source: Source) -> (Receiver<Message>, JoinHandle<()>) {
    let (sender, messages) = mpsc::sync_channel(1);
    let keys = sender.clone();
    thread::spawn(move || while keys.send(Message::Terminal(event::read())).is_ok() {});
    let reader = thread::spawn(move || {
        while !source.may_have_changed()
            || sender.send(Message::Source(source.read().into())).is_ok()
        {
            thread::sleep(source.pause());
        }
    });
    (messages, reader)
}

fn show(
    terminal: &mut DefaultTerminal,
    mut watch: Watch,
    source: Source,
    signal: &AtomicUsize,
) -> io::Result<()> {
    let (messages, reader) = listen(source);
    let mut browser = Browser::new();
    // The latest news from the source, which waits here during a pause.
    let mut news = None;
    let mut next_draw = Instant::now();
    while signal.load(Ordering::SeqCst) == 0 {
        // Its panic has given the terminal back, so nothing more may be drawn.
        assert!(!reader.is_finished(), "the source's reader has failed");
        if let Some(news) = news.take_if(|_| !browser.is_paused) {
            watch.update(news);
        }
        if Instant::now() >= next_draw {
            terminal.draw(|frame| screen::draw(frame, &watch, &mut browser))?;
            next_draw = Instant::now() + REDRAW;
        }
        let Ok(message) = messages.recv_timeout(TICK) else { continue };
        next_draw = Instant::now();
        match message {
            Message::Source(latest) => news = Some(*latest),
            Message::Terminal(event) => match event?.as_key_press_event() {
                #[cfg(unix)]
                Some(key) if key == suspend::KEY => suspend::until_continued(terminal)?,
                Some(key) if !browser.press(key, &watch) => break,
                _ => {}
            },
        }
    }
    Ok(())
}

/// In raw mode, Ctrl-Z is only a key.
#[cfg(unix)]
mod suspend {
    use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

    pub const KEY: KeyEvent = KeyEvent::new(KeyCode::Char('z'), KeyModifiers::CONTROL);

    pub fn until_continued(terminal: &mut ratatui::DefaultTerminal) -> std::io::Result<()> {
        terminal.show_cursor()?;
        ratatui::try_restore()?;
        // To the whole job, as the terminal would send it: `cargo run` or a script must stop too.
        // SAFETY: `kill` takes no pointer, and stopping breaks no invariant of the process.
        unsafe { libc::kill(0, libc::SIGTSTP) };
        *terminal = ratatui::try_init()?;
        Ok(())
    }
}
