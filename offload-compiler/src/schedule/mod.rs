//! Decides how one launch is laid over the GPU.
//!
//! A [`Schedule`] holds every decision that changes the generated code, and so names a kernel. A [`Launch`] adds the
//! numbers that do not.
//!
//! One idea serves all nesting. A *team* runs serial statements together, shares out the iterations of an offloaded
//! loop among its *workers*, and meets at barriers. The grid is the outermost team. Its workers are threads, or else
//! smaller teams whose workers are threads.

mod barriers;
mod bins;
mod constants;
mod entry;
pub(crate) mod loops;
pub(crate) mod nest;
pub(crate) mod on_chip;
pub(crate) mod parts;
mod pattern;
mod relays;
pub(crate) mod streams;
mod team;
mod tile;
mod transfers;
mod transpose;

use crate::fuse::Fusion;
use crate::ir::{ArrayId, For, Operand, Origin, Program, Stmt, Storage, VarId};
use crate::survey::{Facts, Interval, Scrutiny};
use crate::walk;
use std::collections::BTreeMap;
pub use transfers::Transfer;

/// What a schedule needs to know about the GPU.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Its number of multiprocessors.
    pub multiprocessors: u32,
    /// The dynamic shared memory that a block can have, besides the most static memory.
    pub shared_bytes: usize,
    /// Whether tiles may fit the extents exactly, at the price of a kernel for each shape.
    pub may_specialise: bool,
}

/// Why a launch does not run on the GPU as one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its iterations may depend on each other, so it runs serially.
    Dependent(String),
    /// It runs on CPU threads, or as a launch for each loop if it is a region.
    Unsuited(String),
}

/// Every decision that the generated code depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// The rest is about the program as this test saw it, after these fusions.
    pub(crate) scrutiny: Scrutiny,
    pub(crate) fusions: Vec<Fusion>,
    pub(crate) threads: u32,
    /// By message: whether its check stays in the kernel.
    pub(crate) checks: Vec<bool>,
    /// By variable: whether it is a 64-bit integer that fits an `int`.
    pub(crate) narrow: Vec<bool>,
    pub(crate) loops: Vec<SharedLoop>,
    pub(crate) relays: Vec<Relay>,
    /// The trip counts and strides that the kernel is compiled for.
    pub(crate) constants: Vec<(VarId, Operand)>,
    /// The statements before which a team meets, by their numbers in a walk of the program.
    pub(crate) barriers: Vec<usize>,
    /// Whether a region's threads must meet at its end, to learn of a failure.
    pub(crate) meets_at_end: bool,
    pub(crate) bins: Vec<(ArrayId, Bins)>,
    /// For each array that `independent` checks, the parts of an element that it tells apart.
    pub(crate) claimed_parts: BTreeMap<ArrayId, usize>,
    /// Whether the kernel runs twice, first only to count its pushes, since room for the most would be too much.
    pub counts_pushes: bool,
    pub(crate) on_chip: on_chip::OnChip,
}

impl Schedule {
    /// Whether `var` is held as an `int`. Those that later passes add are not.
    pub(crate) fn is_narrow(&self, var: VarId) -> bool {
        self.narrow.get(var.0) == Some(&true)
    }

    /// Whether threads see each other's writes.
    pub(crate) fn has_teams(&self, program: &Program) -> bool {
        program.is_region || self.loops.iter().any(|shared| shared.worker != Worker::Thread)
    }
}

/// A nest whose iterations a team shares out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SharedLoop {
    /// Outermost first.
    pub levels: Vec<Level>,
    pub worker: Worker,
    /// Whether the team is a worker of an outer loop, and not the grid.
    pub inner: bool,
    /// Whether its tiles follow each other in serial order, as a scan needs.
    pub ordered: bool,
    /// The levels of each axis that has several, fastest first. The first is the axis's `level`.
    pub merged: Vec<Vec<usize>>,
    /// Whether the nest is walked as one sequence, though its accesses do not follow that.
    pub is_sequence: bool,
    /// Whether its tile is cut to fit the extents, so that other shapes seldom share its kernel.
    pub fits_shape: bool,
    /// Whether a thread's steps lie a whole grid apart, so that its iterations are the same however many steps it takes.
    pub interleaved: bool,
    /// Whether its tiles are dealt out to warps, so that a few iterations still reach every multiprocessor.
    pub by_warps: bool,
    /// The number of tiles that an ordered loop keeps room for, as an index into the tuning.
    pub tiles: usize,
    /// If the kernel itself computes the trip count: how many iterations can matter, as an index into the tuning.
    pub cap: Option<usize>,
    /// Fastest first.
    pub axes: Vec<Axis>,
    /// How many neighbours along the first axis a thread takes at once.
    pub vector: u32,
    /// How far the first tile starts before the first iteration, so that accesses are aligned. An index into the tuning.
    pub shift: Option<usize>,
    pub streams: Vec<Stream>,
    pub entry: entry::EntryTest,
    pub claims: Vec<ArrayId>,
    pub may_fail: bool,
    /// Whether the team's meeting at the end of its folds must also make the threads' writes visible to each other.
    pub fenced: bool,
    /// Whether positions need 64 bits.
    pub wide: bool,
    /// Whether tiles that lie wholly within the nest get code of their own, with no guards.
    pub splits: bool,
    /// Whether a block goes on to further tiles.
    pub persistent: bool,
}

impl SharedLoop {
    /// The levels on the axis of `level`, fastest first.
    pub fn levels_on(&self, level: usize) -> Vec<usize> {
        self.merged.iter().find(|levels| levels[0] == level).cloned().unwrap_or_else(|| vec![level])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Level {
    pub counter: VarId,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Known before the nest starts.
    Operand(Operand),
    /// An index into the tuning.
    Tuned(usize),
    /// As `Tuned`, but only a bound: the level's own count varies.
    AtMost(usize),
}

/// What runs one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Worker {
    Thread,
    /// Part of a warp, or all of one.
    Lanes(u32),
    Block,
    Blocks,
}

/// A serial loop that a team [relays](crate::relay).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relay {
    pub counter: VarId,
    pub lanes: u32,
    /// The trips that each lane takes at once.
    pub batch: u32,
}

/// One side of a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub level: usize,
    /// In iterations.
    pub tile: u32,
    pub threads: u32,
    /// Whether one tile covers the level.
    pub single: bool,
}

/// An element that each iteration keeps in registers, so that loads come before stores and can be wide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stream {
    pub array: ArrayId,
    pub index: Operand,
    pub preload: bool,
    /// Whether its index may be out of range, so that it is fetched only if it is not. The body's check still decides.
    pub guarded: bool,
    /// Whether it should pass through the cache, and leave that to what is gathered.
    pub passing: bool,
    /// How many loads must finish, one after another, before its index is known.
    pub round: u32,
    pub store: Store,
    pub vector: bool,
    /// The order in which threads fetch it into a shared tile, when it is contiguous along another axis.
    pub staged: Option<Vec<Axis>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Store {
    Never,
    /// After the tile's iterations.
    Deferred,
    /// At once, as well as to the register.
    Through,
}

/// Where the updates of an array reduction go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bins {
    /// In each block's shared memory: room for `len` elements, with `replicas` of each, for different lanes.
    Shared { len: u32, replicas: u32 },
    /// Copies that need no atomics, summed in a fixed order. This many of the first axes have their own elements.
    Copies(usize),
    /// A copy for each block, in device memory, which it updates by atomics.
    PerBlock,
}

impl Bins {
    /// Whether the launch must provide copies, and sum them afterwards.
    pub fn are_copies(self) -> bool {
        !matches!(self, Self::Shared { .. })
    }
}

/// How to run a program for one set of inputs.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The kernel.
    pub schedule: Schedule,
    /// The numbers that the kernel takes as parameters.
    pub tuning: Vec<u64>,
    /// For each array of the program, what it needs.
    pub transfers: Vec<Transfer>,
    /// Whether there is nothing to do.
    pub is_empty: bool,
    /// Whether all blocks must run at once.
    pub cooperative: bool,
    /// The least bytes that one run of its largest loop moves.
    pub bytes: u64,
    wanted_blocks: u64,
    /// The most blocks for each multiprocessor, if the grid is to be resident.
    resident_limit: Option<u32>,
    /// The number of blocks must be a multiple of this.
    granule: u64,
    teams: u64,
    copies_per_granule: u64,
    multiprocessors: u32,
}

/// The size of a launch, once the kernel's occupancy is known.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grid {
    /// The number of blocks.
    pub blocks: u32,
    /// The threads in each.
    pub threads: u32,
    /// The blocks in each team that spans several.
    pub team_blocks: u32,
    /// How many private copies a float array reduction has.
    pub copies: u64,
}

impl Launch {
    /// The threads in each block.
    pub fn threads(&self) -> u32 {
        self.schedule.threads
    }

    /// `resident` is how many of the kernel's blocks the GPU can hold at once.
    pub fn grid(&self, resident: u32) -> Grid {
        let most = self.resident_limit.map_or(i32::MAX as u32, |each| resident.min(each * self.multiprocessors));
        let mut blocks = self.wanted_blocks.clamp(1, most.into());
        let teams = self.teams.clamp(1, blocks);
        blocks = (blocks / teams * teams / self.granule).max(1) * self.granule;
        Grid {
            blocks: blocks as u32,
            threads: self.threads(),
            team_blocks: (blocks / teams) as u32,
            copies: blocks / self.granule * self.copies_per_granule,
        }
    }
}

/// A serial loop with more trips than this must learn of a failure on each, for the region to stop promptly.
pub(crate) const PROMPT_TRIPS: i128 = 64;

/// Pushes that could take more bytes than this are counted before room is made for them.
const LARGEST_GUESS: usize = 1 << 30;

/// Scratch arrays and private copies take at most this much, unless one block alone needs more.
const SCRATCH_BUDGET: i128 = 1 << 30;

struct Scheduler<'a> {
    program: &'a Program,
    facts: &'a Facts<'a>,
    machine: Machine,
    launch: Launch,
}

/// The loop that a program which is not a region consists of.
pub(crate) fn main_loop(program: &Program) -> Option<&For> {
    program.body.iter().find_map(|statement| match &statement.stmt {
        Stmt::For(code) if code.parallel.is_some() => Some(&**code),
        _ => None,
    })
}

/// `fusions` are those that made `program`.
pub(crate) fn choose(
    program: &Program,
    facts: &Facts,
    fusions: Vec<Fusion>,
    machine: Machine,
) -> Result<Launch, Refusal> {
    let narrow = |(var, range): (&crate::ir::Var, &Option<Interval>)| {
        var.ty.prim().is_some_and(|prim| prim.bits() == 64)
            && (!var.mutable || matches!(var.origin, Origin::State(_)))
            && range.is_some_and(|range| range.within(Interval::new(-(1 << 30), (1 << 31) - 2)))
    };
    let mut schedule = Schedule {
        fusions,
        checks: facts.may_fail.clone(),
        narrow: program.vars.iter().zip(&facts.ranges).map(narrow).collect(),
        ..Schedule::default()
    };
    for fold in program.folds.iter().filter(|fold| fold.state.len() == 1) {
        schedule.narrow[fold.other[0].0] = schedule.narrow[fold.state[0].0];
    }
    let launch = Launch { schedule, granule: 1, multiprocessors: machine.multiprocessors, ..Launch::default() };
    let mut this = Scheduler { program, facts, machine, launch };
    if program.is_region {
        this.region()?
    } else {
        this.single_loop()?
    }
    if let Some(obstacle) = &program.obstacle {
        return Err(Refusal::Unsuited(obstacle.clone()));
    }
    this.limit_scratch()?;
    this.fix_constants();
    barriers::place(program, facts, &mut this.launch.schedule);
    (this.launch.transfers, this.launch.bytes) = transfers::plan(program, facts, &this.launch.schedule);
    this.launch.schedule.counts_pushes = program.arrays.iter().zip(&this.launch.transfers).any(|(array, transfer)| {
        matches!(array.storage, Storage::Pushed(..))
            && transfer.range.len().saturating_mul(array.element.size()) > LARGEST_GUESS
    });
    if program.is_region {
        this.hold_on_chip();
    }
    Ok(this.launch)
}

impl Scheduler<'_> {
    fn tune(&mut self, value: i128) -> usize {
        self.launch.tuning.push(value as u64);
        self.launch.tuning.len() - 1
    }

    /// Scratch grows with the threads, so a kernel that has any keeps to a resident grid that the budget allows.
    fn limit_scratch(&mut self) -> Result<(), Refusal> {
        let scratch: Vec<_> = (0..self.program.arrays.len())
            .map(ArrayId)
            .filter(|&array| self.program[array].storage == Storage::Scratch)
            .collect();
        let per_thread = scratch.iter().fold(0i128, |sum, &array| {
            sum.saturating_add(self.facts.len(array).saturating_mul(self.program[array].element.size() as i128))
        });
        let pointed_into = self
            .facts
            .accesses
            .iter()
            .find(|access| matches!(access.touch, walk::Touch::Escape(_)) && scratch.contains(&access.array));
        if let Some(access) = pointed_into {
            return Err(Refusal::Unsuited(format!(
                "a reference into the scratch array `{}` is chosen while it runs",
                self.program[access.array].name
            )));
        }
        let per_block = per_thread.saturating_mul(self.launch.threads().into());
        if per_block > 8 * SCRATCH_BUDGET {
            return Err(Refusal::Unsuited(
                "the length of a scratch array has no bound that is known at launch, or too large a one".into(),
            ));
        }
        if per_block > 0 {
            self.launch.wanted_blocks = self.launch.wanted_blocks.min((SCRATCH_BUDGET / per_block).max(1) as u64);
        }
        Ok(())
    }
}
