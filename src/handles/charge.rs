//! Charges: memory that the allocator doesn't see.

use crate::handles::budget::{Excess, OverBudget};
use crate::ledger::{Amount, Tag};
use crate::runtime;
use std::fmt;

/// The most that one charge counts for. It is more than a process can address, and leaves room for
/// the sums of thousands.
const MOST: u64 = 1 << 48;

/// Memory from `mmap`, a C library or a GPU, which counts as one block would until this is dropped.
///
/// It counts in zones, scopes, budgets and peaks, but not in the census or the call stacks. One that is
/// made in a [`Parcel`](crate::Parcel) moves with it, and one made in [`uncounted`](crate::uncounted)
/// counts nowhere. A size above 256 TiB counts as that.
///
/// ```
/// # #[global_allocator] static ALLOC: heapzones::ZoneAlloc = heapzones::ZoneAlloc::system();
/// # fn main() {
/// let textures = heapzones::Zone::named("textures");
/// let mut charge = textures.run(|| heapzones::Charge::new(4096));
/// charge.resize(1024);
/// assert_eq!((textures.stats().current, textures.stats().max), (1024, 4096));
/// drop(charge);
/// assert_eq!(textures.stats().current, 0);
/// # }
/// ```
pub struct Charge {
    bytes: u64,
    /// Its owner, and whether the allocator is exact. `None` if it is not counted.
    counted: Option<(Tag, bool)>,
}

static_assertions::assert_impl_all!(Charge: Send, Sync);

fn counted(bytes: u64) -> i64 {
    bytes.min(MOST) as i64
}

impl Charge {
    /// Charges the thread's current zone and scope. No budget refuses it.
    #[must_use = "the bytes are credited again as soon as it is dropped"]
    pub fn new(bytes: u64) -> Self {
        let add = |exact| {
            (runtime::with_writer(|writer| writer.add_charge(counted(bytes), exact)), exact)
        };
        Self { bytes, counted: runtime::installation().filter(|_| !runtime::is_unowned()).map(add) }
    }

    /// Changes its size. It keeps its owner, wherever this is called, and only growth adds to `total`.
    /// No budget refuses it.
    pub fn resize(&mut self, bytes: u64) {
        let _ = self.change(bytes, false);
    }

    /// As [`resize`](Self::resize), unless it would grow past a budget of its owner's, soft or hard.
    ///
    /// A scope's budget ends with its last handle, and a charge is not one. The budgets of the scope's
    /// ancestors and of the zone still hold then.
    ///
    /// # Errors
    ///
    /// That budget. Nothing has then changed.
    pub fn try_resize(&mut self, bytes: u64) -> Result<(), OverBudget> {
        self.change(bytes, true)
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    fn change(&mut self, bytes: u64, is_checked: bool) -> Result<(), OverBudget> {
        let growth = counted(bytes) - counted(self.bytes);
        match self.counted {
            Some((tag, _)) if growth > 0 => runtime::or_abort(runtime::with_writer(|writer| {
                writer.grow_charge(tag, growth, is_checked).map(|it| it.map_err(Excess::of))
            }))?,
            _ => self.credit(Amount { bytes: -growth, blocks: 0 }),
        }
        self.bytes = bytes;
        Ok(())
    }

    fn credit(&self, amount: Amount) {
        if let Some((tag, exact)) = self.counted {
            runtime::with_writer(|writer| writer.shrink_charge(tag, amount, exact));
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.credit(Amount { bytes: counted(self.bytes), blocks: 1 });
    }
}

impl fmt::Debug for Charge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Charge").field(&self.bytes).finish()
    }
}
