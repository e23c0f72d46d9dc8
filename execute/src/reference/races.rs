//! Finds two accesses to the same byte that nothing orders.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use warpsmith_ir::Module;

use crate::memory::Pages;
use crate::position::Position;

/// How an instruction uses memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mode {
    pub(super) stores: bool,
    pub(super) is_atomic: bool,
}

/// Where an instruction stands: its function in the module, its block, and its position in the block.
pub(super) type Site = [u32; 3];

/// An instruction in one thread.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    site: Site,
    block: u32,
    thread: u32,
}

/// One access, with the time at which its thread made it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Touch {
    pub(super) place: Place,
    wave: u32,
    /// How many barriers its block had passed, and how many its wave had.
    barriers: u32,
    wave_barriers: u32,
    is_atomic: bool,
}

impl Place {
    pub(super) fn new(site: Site, position: Position) -> Self {
        Self {
            site,
            block: position.block,
            thread: position.thread,
        }
    }

    /// The place for a user: its instruction, its line of source if the module knows that, and its thread.
    pub(crate) fn describe(&self, module: &Module) -> String {
        let [function, block, position] = self.site.map(|index| index as usize);
        let mut insts = module.functions[function].blocks[block]
            .insts
            .iter()
            .filter(|inst| !inst.is_debug_record());
        let Some(inst) = insts.nth(position) else {
            return String::new();
        };
        let line = inst.options.iter().find_map(|option| {
            let start = format!("{} = ", option.strip_prefix("!dbg ")?);
            let location = module
                .entities
                .iter()
                .find(|entity| entity.text.starts_with(&start))?;
            location
                .text
                .split_once("line: ")?
                .1
                .split([',', ')'])
                .next()
        });
        let mut plain = inst.clone();
        plain.options.clear();
        // Line 0 stands for no line.
        let at = line
            .filter(|line| *line != "0")
            .map(|line| format!(" at line {line}"))
            .unwrap_or_default();
        format!(
            "`{plain}`{at} in thread {} of block {}",
            self.thread, self.block
        )
    }
}

impl Touch {
    /// How far apart the threads of an earlier access and of `now` are, if nothing orders the two.
    fn distance(&self, now: &Self) -> Option<u8> {
        if self.place.block != now.place.block {
            Some(3)
        } else if self.place.thread == now.place.thread || self.barriers < now.barriers {
            None
        } else if self.wave != now.wave {
            Some(2)
        } else {
            (self.wave_barriers == now.wave_barriers).then_some(1)
        }
    }
}

/// The accesses to one byte that a later access may race with.
#[derive(Clone, Debug, Default)]
struct Shadow {
    /// Of each kind the latest access, and an earlier one of a thread that is as far from that one as possible.
    stores: [Option<Touch>; 2],
    loads: [Option<Touch>; 2],
}

/// An earlier access that nothing orders before the present one.
pub(super) enum Conflict {
    /// Both are atomic, so only their order is open.
    Contention,
    /// Both are plain stores, which is harmless if they store the same.
    Stores(Touch),
    Race(Touch),
}

/// What the atomic operations on one address have in common.
#[derive(Clone, Debug, Default)]
pub(super) struct Updates {
    pub(super) has_stores: bool,
    /// The one operation, if that gives the same in any order.
    pub(super) operation: Option<SmolStr>,
    pub(super) is_contended: bool,
}

/// By allocation and offset.
pub(super) type AtomicSites = FxHashMap<(usize, i64), Updates>;

/// Who has touched what. It only listens to memory.
#[derive(Debug, Default)]
pub(super) struct Detector {
    /// For each allocation its plain accesses, and apart from those its atomic accesses. Otherwise a thread's atomic
    /// access would hide the same thread's plain access, with which other threads' atomics race.
    shadows: FxHashMap<usize, [Pages<Shadow>; 2]>,
    /// The access that the running thread would make now.
    pub(super) now: Touch,
    wave_barriers: FxHashMap<u32, u32>,
    pub(super) atomics: AtomicSites,
}

impl Detector {
    pub(super) fn enter(&mut self, position: Position, site: Site) {
        self.now = Touch {
            place: Place::new(site, position),
            wave: position.wave(),
            wave_barriers: self
                .wave_barriers
                .get(&position.wave())
                .copied()
                .unwrap_or(0),
            ..self.now
        };
    }

    pub(super) fn pass_barrier(&mut self) {
        self.now.barriers += 1;
    }

    pub(super) fn pass_wave_barrier(&mut self, wave: u32) {
        *self.wave_barriers.entry(wave).or_default() += 1;
    }

    pub(super) fn forget(&mut self, allocation: usize) {
        self.shadows.remove(&allocation);
    }

    /// Adds an access of the running thread, and returns the worst conflict that it has.
    pub(super) fn touch(
        &mut self,
        allocation: usize,
        bytes: Range<i64>,
        mode: Mode,
    ) -> Option<Conflict> {
        let now = Touch {
            is_atomic: mode.is_atomic,
            ..self.now
        };
        let (mut conflict, shadows) = (None, self.shadows.entry(allocation).or_default());
        let used = shadows
            .iter()
            .filter(|kind| kind.written().next().is_some());
        for shadow in used.flat_map(|kind| kind.read(bytes.clone())) {
            let stores = shadow.stores.iter().flatten().map(|touch| (touch, true));
            let loads = shadow.loads.iter().flatten().map(|touch| (touch, false));
            let earlier = stores.chain(loads.take(if mode.stores { 2 } else { 0 }));
            for (touch, has_stored) in earlier.filter(|(touch, _)| touch.distance(&now).is_some()) {
                match (touch.is_atomic, mode.is_atomic) {
                    (true, true) => conflict = conflict.or(Some(Conflict::Contention)),
                    (false, false) if has_stored && mode.stores => {
                        conflict = Some(Conflict::Stores(*touch))
                    }
                    _ => return Some(Conflict::Race(*touch)),
                }
            }
        }
        for shadow in shadows[usize::from(mode.is_atomic)].slots(bytes) {
            let [latest, farthest] = if mode.stores {
                &mut shadow.stores
            } else {
                &mut shadow.loads
            };
            let distance = |touch: &Option<Touch>| touch.and_then(|touch| touch.distance(&now));
            if distance(latest) > distance(farthest) {
                *farthest = *latest;
            }
            *latest = Some(now);
        }
        conflict
    }
}
