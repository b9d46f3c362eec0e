//! The command in a pseudo-terminal, whose screen an emulator keeps.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::child::program;
use crate::support::words;

pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const END: &str = "\x1b[F";
pub const ENTER: &str = "\r";
pub const ESCAPE: &str = "\x1b";

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Top {
    child: Child,
    /// The emulator's end. `None` once the window has been closed.
    window: Option<File>,
    /// The program's end, kept to read its settings.
    device: File,
    emulator: vt100::Parser,
}

impl Top {
    pub fn start(source: impl AsRef<OsStr>) -> Self {
        Self::with_arguments(&[source.as_ref()])
    }

    pub fn with_arguments(arguments: &[&OsStr]) -> Self {
        // Another test's child must not inherit the ends before they are marked.
        static STARTING: Mutex<()> = Mutex::new(());
        let _turn = STARTING.lock().unwrap();
        let (mut window, mut device) = (0, 0);
        // SAFETY: the two pointers are to live integers, and the others may be null.
        let status =
            unsafe { libc::openpty(&mut window, &mut device, null_mut(), null_mut(), null_mut()) };
        assert_eq!(status, 0, "{}", io::Error::last_os_error());
        // SAFETY: `openpty` has just opened both, and nothing else owns them.
        let ends = [window, device].map(|end| unsafe { File::from_raw_fd(end) });
        // A clone is closed on `exec`.
        let [window, device] = ends.map(|end| end.try_clone().unwrap());
        set_size(&window, 30, 110);

        let mut command = program(env!("CARGO_BIN_EXE_heapzones"));
        let end = || device.try_clone().unwrap();
        command.arg("top").args(arguments).stdin(end()).stdout(end()).stderr(end());
        command.env("TERM", "xterm").env_remove("NO_COLOR");
        // SAFETY: the closure makes only system calls, which are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            });
        }
        let (child, emulator) =
            (command.spawn().unwrap(), vt100::Parser::new(cells(30), cells(110), 0));
        Self { child, window: Some(window), device, emulator }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.window.as_ref().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, rows: u16, columns: u16) {
        self.emulator.screen_mut().set_size(cells(rows), cells(columns));
        set_size(self.window.as_ref().unwrap(), rows, columns);
    }

    pub fn signal(&self, number: i32) {
        // SAFETY: `kill` takes no pointer.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, number) }, 0);
    }

    pub fn close_window(&mut self) {
        self.window = None;
    }

    /// The screen's lines, with their runs of spaces reduced to one.
    pub fn screen(&self) -> String {
        let screen = self.emulator.screen();
        words(&screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")).join("\n")
    }

    /// Waits until the screen has each of `texts`, in this order.
    #[track_caller]
    pub fn shows(&mut self, texts: &[&str]) -> &mut Self {
        self.wait_until(&format!("{texts:?}"), |top| {
            let screen = top.screen();
            texts.iter().try_fold(&*screen, |rest, text| Some(rest.split_once(text)?.1)).is_some()
        })
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("no {text:?}"), |top| !top.screen().contains(text))
    }

    #[track_caller]
    pub fn ends(&mut self) -> ExitStatus {
        self.wait_until("the end", |top| top.child.try_wait().unwrap().is_some());
        while self.take_output() {}
        self.child.wait().unwrap()
    }

    pub fn has_cursor(&self) -> bool {
        !self.emulator.screen().hide_cursor()
    }

    /// Whether the terminal is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let mut settings = MaybeUninit::uninit();
        // SAFETY: the pointer has room for the settings, which a call that succeeds fills in.
        let settings = unsafe {
            assert_eq!(libc::tcgetattr(self.device.as_raw_fd(), settings.as_mut_ptr()), 0);
            settings.assume_init()
        };
        let (cooked, screen) = (libc::ICANON | libc::ECHO | libc::ISIG, self.emulator.screen());
        settings.c_lflag & cooked == cooked && !screen.alternate_screen() && self.has_cursor()
    }

    #[track_caller]
    pub fn wait_until(
        &mut self,
        what: &str,
        mut is_so: impl FnMut(&mut Self) -> bool,
    ) -> &mut Self {
        let start = Instant::now();
        while !is_so(self) {
            assert!(start.elapsed() < PATIENCE, "expected {what} on:\n{}", self.screen());
            self.take_output();
        }
        self
    }

    /// Waits a moment for output, and returns whether there was any.
    fn take_output(&mut self) -> bool {
        // `poll` skips a negative descriptor.
        let fd = self.window.as_ref().map_or(-1, File::as_raw_fd);
        let mut request = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one live request.
        if unsafe { libc::poll(&mut request, 1, 20) } <= 0 {
            return false;
        }
        let mut bytes = [0; 16 << 10];
        let length = self.window.as_ref().unwrap().read(&mut bytes).unwrap_or(0);
        self.emulator.process(&bytes[..length]);
        length > 0
    }
}

impl Drop for Top {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn set_size(window: &File, rows: u16, columns: u16) {
    let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this request reads one `winsize`.
    assert_eq!(unsafe { libc::ioctl(window.as_raw_fd(), libc::TIOCSWINSZ, &size) }, 0);
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}
