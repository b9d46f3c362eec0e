//! Asking framehop for the rule at a return address.
//!
//! It has no call that returns a rule. So it unwinds one frame of an imaginary stack, in which
//! the registers have telling values and each word holds its own address plus [`READ`].

use super::libraries::{self, Table};
use super::rules::{Layout, RULES, Rule};
use crate::os::unwind::Library;
use framehop::{AllocationPolicy, CacheNative, FrameAddress, UnwindRegsNative, Unwinder};
use gimli::{Reader, ReaderOffset, Register, RegisterRule, UnwindTableRow};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

/// The stack that [`rule_at`] needs in a build without optimisation, with a margin.
pub(super) const STACK_NEEDED: usize = 24 << 10;

/// How many threads can learn at once.
const CACHES: usize = 8;

/// How often a thread pauses for the tables before it gives the rest of its stack up. Yielding is not
/// enough, since their holder may be waiting for another core.
const ATTEMPTS: usize = 1000;
const PAUSE: Duration = Duration::from_micros(50);

const SP: u64 = 1 << 32;
const FP: u64 = 1 << 33;

/// On aarch64 framehop insists that a saved frame pointer leads further up the stack.
const READ: u64 = 1 << 34;

/// Inside the allocator its locks are only ever tried, since a holder may have vanished in a fork.
static TABLES: RwLock<Option<Tables>> = RwLock::new(None);

/// The process that read the tables, or zero. Relaxed: callers of [`find_libraries`] take turns.
static READ_IN: AtomicU32 = AtomicU32::new(0);

struct Tables {
    unwinder: framehop::UnwinderNative<Table, SmallRows>,
    covered: Vec<Range<u64>>,
    /// The loader's counts when the tables were read.
    changes: [u64; 2],
    caches: [Mutex<CacheNative<SmallRows>>; CACHES],
}

pub(crate) fn find_libraries() -> Option<Vec<Library>> {
    // A forked child may have inherited the loader's lock in a vanished thread's hands.
    let (here, read_in) = (std::process::id(), READ_IN.load(Ordering::Relaxed));
    if read_in != 0 && read_in != here {
        return None;
    }
    READ_IN.store(here, Ordering::Relaxed);
    let changes = libraries::changes();
    let known = TABLES.read().unwrap_or_else(PoisonError::into_inner).as_ref().map(|it| it.changes);
    if known == Some(changes) {
        return None;
    }
    let modules = libraries::all();
    let mut fresh = Tables {
        unwinder: Default::default(),
        covered: modules.iter().map(|module| module.avma_range()).collect(),
        changes,
        caches: std::array::from_fn(|_| Mutex::default()),
    };
    modules.into_iter().for_each(|module| fresh.unwinder.add_module(module));
    let mut tables = TABLES.write().unwrap_or_else(PoisonError::into_inner);
    RULES.clear();
    let outdated = tables.replace(fresh);
    drop((tables, outdated));
    Some(libraries::list())
}

/// Works the rule out, and keeps it in [`RULES`].
#[cold]
#[inline(never)]
pub(super) fn rule_at(address: usize) -> Rule {
    for _ in 0..ATTEMPTS {
        if let Ok(tables) = TABLES.try_read() {
            let Some(tables) = &*tables else { break };
            if let Some(mut cache) = tables.caches.iter().find_map(|cache| cache.try_lock().ok()) {
                let rule = tables.ask(address as u64, &mut cache).unwrap_or(Rule::END);
                RULES.insert(address, rule);
                return rule;
            }
        }
        // In a forked child the holder may be gone, and every sample would pause in vain.
        if READ_IN.load(Ordering::Relaxed) == std::process::id() {
            std::thread::sleep(PAUSE);
        } else {
            std::thread::yield_now();
        }
    }
    Rule::END
}

impl Tables {
    fn ask(&self, address: u64, cache: &mut CacheNative<SmallRows>) -> Option<Rule> {
        // Where it has no table for a caller, framehop guesses at a frame pointer, which can skip
        // frames or make them up. For a first frame it assumes a leaf instead, which a frame that
        // made a call cannot be. So that is what it is asked about.
        let call = address - 1;
        self.covered.iter().find(|range| range.contains(&call))?;
        let mut registers = UnwindRegsNative::new(0, SP, FP);
        let first_frame = FrameAddress::InstructionPointer(call);
        let mut read = |place: u64| place.checked_add(READ).ok_or(());
        let found = self.unwinder.unwind_frame(first_frame, &mut registers, cache, &mut read);
        let return_address_at = found.ok()??.checked_sub(READ)?;
        if registers.sp() <= SP + 8 {
            return None;
        }
        #[cfg(target_arch = "x86_64")]
        let fp = registers.bp();
        #[cfg(target_arch = "aarch64")]
        let fp = registers.fp();
        let is_from_fp = registers.sp() > FP;
        let layout = Layout {
            return_address_at: return_address_at as usize,
            fp_at: if fp == FP { None } else { Some(fp.checked_sub(READ)? as usize) },
            callers_sp: registers.sp() as usize,
        };
        Rule::new(layout, if is_from_fp { FP } else { SP } as usize, is_from_fp)
    }
}

/// Storage that needs no allocator. Rows are copied on the host's stack, so they have room only
/// for the registers that a function saves: 1 KiB where framehop's own take 6.
struct SmallRows;

impl AllocationPolicy for SmallRows {
    type GimliUnwindContextStorage<R: ReaderOffset> = Self;
    type GimliEvaluationStorage<R: Reader> = Self;
}

impl<R: ReaderOffset> gimli::UnwindContextStorage<R> for SmallRows {
    type Rules = [(Register, RegisterRule<R>); 32];
    type Stack = [UnwindTableRow<R, Self>; 4];
}

impl<R: Reader> gimli::EvaluationStorage<R> for SmallRows {
    type Stack = [gimli::Value; 8];
    type ExpressionStack = [(R, R); 1];
    type Result = [gimli::Piece<R>; 1];
}
