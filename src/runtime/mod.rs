//! The one ledger of the process, and each thread's way to it.

mod ancestry;
mod catch_all;
pub(crate) mod events;
pub(crate) mod failures;
mod guards;
mod handles;
pub(crate) mod identity;
mod kinds;
mod local;
mod names;
mod process;
pub(crate) mod request_note;
pub(crate) mod run_note;
#[cfg(feature = "stacks")]
pub(crate) mod sampler;
pub(crate) mod shared;
pub(crate) mod shortage;
mod stack;
mod state;
mod statics;
pub(crate) mod switch;
mod thread;
mod zones;

pub(crate) use ancestry::{Entered, with_entered};
pub(crate) use catch_all::OpenCatchAll;
#[cfg(feature = "stacks")]
pub(crate) use events::with_sampler;
pub(crate) use events::{add_tag_entry, installation, prepare_tag_pages};
pub(crate) use guards::{Context, catch_up, enter, enter_zone, enter_zone_from, leave};
pub(crate) use handles::{ParcelHandle, ScopeHandle, ScopeName, is_request};
pub(crate) use kinds::{kind_by_id, kind_named};
#[cfg(feature = "reports")]
pub(crate) use local::Caller;
pub(crate) use local::{
    allocating_batch, allocations_during, freeing_batch, is_unowned, library, unowned,
};
pub(crate) use names::KindRecord;
pub(crate) use process::{
    bookkeeping, overhead, process_bytes, process_peak, refused, reset_peaks, update_arena,
};
#[cfg(feature = "stacks")]
pub(crate) use process::{peak_number, resample};
pub(crate) use state::Ticket;
pub(crate) use statics::{LEDGER, or_abort};
pub(crate) use switch::{is_idle, is_switched_off};
pub(crate) use thread::{become_library_thread, this_thread, threads, with_writer};
pub(crate) use zones::{
    child, current_zone, enter_named, is_overflow, name_at, zone_by_id, zone_for,
};
