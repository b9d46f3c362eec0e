//! Counting a block's birth and death in the census.

use crate::ledger::base::memory::Memory;
use crate::ledger::base::search::{insert, search};
use crate::ledger::base::tag::{KindId, Tag};
use crate::ledger::base::word::Own;
use crate::ledger::counters::census::{AGES, Line, LinePart, Subject};
use crate::ledger::tree::zone::ZoneCounters;
use crate::sync::sized;

const RECENT: usize = sized(128, 2);

/// A part, with its zone's number and its subject.
type Recent = Own<Option<(u64, &'static LinePart)>>;

pub(super) struct Census {
    /// The parts that were used last. There are none until the thread first counts in the census.
    recent: Option<&'static [Recent; RECENT]>,
    memory: &'static Memory,
}

impl Census {
    pub(super) fn new(memory: &'static Memory) -> Self {
        Self { recent: None, memory }
    }

    /// Returns the block's tag, with its birth in it. Without memory for its counters, the census
    /// leaves the block out.
    #[inline(always)]
    pub(super) fn note_birth(
        &mut self,
        zone: &ZoneCounters,
        kind: KindId,
        tag: Tag,
        size: usize,
        generation: i64,
    ) -> Tag {
        let Some([cohort, class]) = self.parts(zone, Subject::cohort(kind, generation), size)
        else {
            return tag;
        };
        cohort.follow(generation);
        cohort.allocate(size);
        class.allocate(size);
        tag.born_in(generation)
    }

    #[inline(always)]
    pub(super) fn note_death(
        &mut self,
        zone: &ZoneCounters,
        kind: KindId,
        age: u32,
        size: usize,
        generation: i64,
    ) {
        let birth = Some(generation - i64::from(age)).filter(|_| (age as usize) < AGES - 1);
        let subject = birth.map_or(Subject::oldest(kind), |birth| Subject::cohort(kind, birth));
        if let Some([cohort, class]) = self.parts(zone, subject, size) {
            birth.inspect(|&birth| cohort.follow(birth));
            cohort.free(size);
            class.free(size);
        }
    }

    #[inline(always)]
    fn parts(
        &mut self,
        zone: &ZoneCounters,
        cohort: Subject,
        size: usize,
    ) -> Option<[&'static LinePart; 2]> {
        Some([self.part(zone, cohort)?, self.part(zone, Subject::size(size))?])
    }

    #[inline(always)]
    fn part(&mut self, zone: &ZoneCounters, subject: Subject) -> Option<&'static LinePart> {
        let key = u64::from(zone.id) << 32 | u64::from(subject.0);
        let index = zone.id.wrapping_mul(9).wrapping_add(subject.0) as usize % RECENT;
        match self.recent.and_then(|recent| recent[index].get()) {
            Some((known, part)) if known == key => Some(part),
            _ => self.remember(zone, subject, key, index),
        }
    }

    #[cold]
    fn remember(
        &mut self,
        zone: &ZoneCounters,
        subject: Subject,
        key: u64,
        index: usize,
    ) -> Option<&'static LinePart> {
        let recent = self.recent.or_else(|| self.memory.keep_array(|_| Own::new(None)).ok())?;
        self.recent = Some(recent);
        find(zone, subject, self.memory).inspect(|&part| recent[index].set(Some((key, part))))
    }
}

fn find(zone: &ZoneCounters, subject: Subject, memory: &Memory) -> Option<&'static LinePart> {
    let key = subject.0.into();
    let vacancy = match search(&zone.census, key, |part| part.line.subject == subject) {
        Ok(part) => return Some(part),
        Err(vacancy) => vacancy,
    };
    let (lines, is_wanted) = (&zone.zone.census, |line: &Line| line.subject == subject);
    let line = match search(lines, key, is_wanted) {
        Ok(line) => line,
        Err(_) => insert(lines, key, is_wanted, memory.keep(Line::new(subject)).ok()?),
    };
    let part = memory.keep(LinePart::new(line)).ok()?;
    line.parts.push(part, &part.next);
    vacancy.set(Some(part));
    Some(part)
}
