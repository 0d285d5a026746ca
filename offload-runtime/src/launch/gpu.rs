//! One launch on a GPU: decide, lend the arrays, pack the parameters, launch, and wait if anything comes back.

use super::events::{self, Failure, Prints};
use super::instance::{Compiled, Instance};
use super::lane::{Lane, MOST_PARAMS};
use super::verify::DeviceCopy;
use super::{Launch, exchange, report, settings};
use crate::cuda::{DeviceBuffer, Geometry, Gpu};
use crate::error::Result;
use crate::memory::{Buffer, Lease, Need};
use offload_compiler::cuda::{Context, Output, Param, sum_copies_source};
use offload_compiler::ir::{ArrayId, Program, Storage};
use offload_compiler::schedule::{self, Grid, Machine, Refusal};
use offload_compiler::ty::{Prim, Ty};
use smallvec::SmallVec;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;

/// After this many kernels, a loop's tiles stop following its exact extents.
const MOST_EXACT_KERNELS: usize = 256;
const MOST_STATIC_SHARED: usize = 48 << 10;
const COUNT_ONLY: u64 = u64::MAX;

pub(super) type Decision = Result<Option<Ready>, Refusal>;

pub(super) struct Ready {
    launch: schedule::Launch,
    compiled: &'static Compiled,
    grid: Grid,
    slot_bytes: usize,
    atomics: Vec<usize>,
    /// Whether a failure's message has a string that the launch borrows.
    quotes: bool,
}

/// One array's memory for one launch.
#[derive(Default)]
struct Held<'a> {
    address: u64,
    lease: Option<(Buffer<'a>, Lease<'a>)>,
    /// Scratch, pushed elements or private copies.
    own: Option<DeviceBuffer>,
    capacity: u64,
    claims: u64,
}

/// What is left to do once the lane is no longer borrowed, since it runs the user's formatting code.
#[derive(Default)]
struct Outcome {
    number: u64,
    failure: Option<Failure>,
    prints: Option<Prints>,
    holds: Vec<(usize, usize)>,
}

pub(super) struct Ending {
    /// For each capture that a region exchanged, the one whose memory it must now hold.
    pub holds: Vec<(usize, usize)>,
    pub failure: Option<Failure>,
}

/// `inputs` gets the GPU's copies of the arrays that it only reads, as they are afterwards.
pub(super) fn run(
    launch: Launch,
    gpu: &'static Gpu,
    inputs: Option<&mut Vec<DeviceCopy>>,
) -> Result<Result<Ending, Refusal>> {
    let instance = launch.instance();
    let outcome =
        Lane::with(gpu, |lane| match &*lane.memo.get(instance, launch, |numbers| decide(instance, gpu, numbers))? {
            Err(refusal) => Ok(Err(refusal.clone())),
            Ok(None) => Ok(Ok(Outcome::default())),
            Ok(Some(ready)) if ready.atomics.len() > 1 && overlap(launch, &ready.atomics)? => {
                Ok(Err(Refusal::Unsuited("two of its variables are the same atomics".into())))
            }
            Ok(Some(ready)) => {
                Run { launch, gpu, lane, ready, program: instance.plan.program(), held: SmallVec::new() }
                    .go(inputs)
                    .map(Ok)
            }
        })?;
    Ok(outcome.map(|Outcome { number, mut failure, prints, holds }| {
        failure.iter_mut().filter(|it| it.bound(number).is_some()).for_each(|failure| failure.word_for(launch));
        if let Some(prints) = prints.filter(|_| failure.as_ref().is_none_or(|failure| failure.bound(number).is_some()))
        {
            prints.write(launch, failure.as_ref().and_then(|failure| failure.bound(number)).unwrap_or([u64::MAX; 4]));
        }
        Ending { holds, failure }
    }))
}

#[cold]
fn decide(instance: &'static Instance, gpu: &'static Gpu, inputs: &[i128]) -> Result<Decision> {
    let machine = Machine {
        multiprocessors: gpu.properties().multiprocessors,
        shared_bytes: gpu.properties().shared_bytes.saturating_sub(MOST_STATIC_SHARED),
        may_specialise: instance.kernel_count() < MOST_EXACT_KERNELS,
    };
    let launch = match instance.plan.launch(inputs, machine) {
        Ok(launch) if !launch.is_empty => launch,
        other => return Ok(other.map(|_| None)),
    };
    let compiled = match instance.compiled(gpu, &launch.schedule)? {
        Ok(compiled) => compiled,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let grid = launch.grid(compiled.kernel.resident_blocks(launch.threads()));
    let has_atomics = |array: &&offload_compiler::ir::Array| array.element.contains(&|ty| matches!(ty, Ty::Atomic(_)));
    let atomics = instance
        .plan
        .program()
        .arrays
        .iter()
        .filter(has_atomics)
        .filter_map(|array| if let Storage::Capture(capture) = array.storage { Some(capture) } else { None });
    Ok(Ok(Some(Ready {
        slot_bytes: compiled.code.slot_bytes(grid.blocks, &launch.tuning),
        quotes: compiled.code.may_fail && compiled.code.messages.iter().any(events::quotes_captures),
        launch,
        compiled,
        grid,
        atomics: atomics.collect(),
    })))
}

/// Whether two of `captures` share memory, of which the GPU would get two copies.
fn overlap(launch: Launch, captures: &[usize]) -> Result<bool> {
    let mut spans = Vec::new();
    for buffer in captures.iter().map(|&capture| launch.buffer(capture)) {
        // SAFETY: it is not written.
        let start = unsafe { buffer.value(false) }?.addr();
        spans.push((start, start + buffer.len() * buffer.element_size()));
    }
    spans.sort();
    Ok(spans.windows(2).any(|pair| pair[1].0 < pair[0].1))
}

struct Run<'a> {
    launch: Launch<'a>,
    gpu: &'static Gpu,
    lane: &'a mut Lane,
    ready: &'a Ready,
    program: &'a Program,
    held: SmallVec<[Held<'a>; 24]>,
}

impl Run<'_> {
    fn go(&mut self, inputs: Option<&mut Vec<DeviceCopy>>) -> Result<Outcome> {
        let (code, mut context) = (&self.ready.compiled.code, Context::default());
        let (borrows_host, writes) = self.lend(&mut context)?;
        let prints = (code.print_size > 0).then(|| events::print_buffer(self.gpu)).transpose()?;
        context.prints = prints.as_ref().map_or(0, DeviceBuffer::address);
        let mut outputs = [MaybeUninit::uninit(); MOST_PARAMS];
        if self.ready.launch.schedule.counts_pushes {
            self.count_pushes(context, &mut outputs)?;
        }
        let number = if report::is_heard() { self.queue_reported(context, borrows_host) } else { self.queue(context) }?;
        if let Some(inputs) = inputs {
            *inputs = self.fetch_inputs()?;
        }

        // A failure needs a written array to carry it, or it could be lost.
        let must_finish = borrows_host
            || prints.is_some()
            || self.ready.quotes
            || code.may_fail && (!writes || code.fails_late && !code.outputs.is_empty());
        let waits = must_finish || !code.outputs.is_empty();
        if code.may_fail {
            self.lane.watch.leave_outstanding(number);
        }
        let tainted = !waits && self.lane.watch.is_outstanding();
        let mut finished = Ok(());
        for (held, transfer) in self.held.iter_mut().zip(&self.ready.launch.transfers) {
            let Some((buffer, lease)) = held.lease.take() else { continue };
            if tainted && !transfer.written.is_empty() {
                buffer.defer(&self.lane.pending);
            }
            // SAFETY: the schedule leaves a range out of the upload only if the kernel surely writes all of it.
            finished = finished.and(unsafe { lease.finish(transfer.written.clone()) });
        }
        finished?;
        if !waits {
            return Ok(Outcome::default());
        }
        if must_finish {
            self.gpu.synchronize()?;
        }
        let outputs = self.receive(number, &mut outputs)?;
        let mut outcome = Outcome { number, failure: self.lane.watch.collect(number)?, ..Outcome::default() };
        outcome.prints = prints.map(|buffer| Prints::fetch(self.ready.compiled, &buffer)).transpose()?;
        // A region that fails has still done what came before.
        if outcome.failure.is_none() || self.program.is_region {
            self.deliver(outputs, &mut outcome.holds)?;
        }
        Ok(outcome)
    }

    #[inline]
    fn queue(&mut self, context: Context) -> Result<u64> {
        let number = self.start(context)?;
        self.sum_copies()?;
        Ok(number)
    }

    #[cold]
    fn queue_reported(&mut self, context: Context, staged: bool) -> Result<u64> {
        let (gpu, Ready { launch, compiled, grid, .. }) = (self.gpu, self.ready);
        let (device, variant) = (format!("cuda:{}", gpu.ordinal()), std::ptr::from_ref(*compiled).addr());
        report::tell_schedule(self.launch, &device, variant, Some(&launch.transfers), || {
            let size = report::grid(&compiled.code.name, grid.blocks, grid.threads);
            [vec![size], compiled.instance.plan.describe(&compiled.schedule)].concat()
        });
        if !settings().report {
            return self.queue(context);
        }
        let (number, time) = gpu.timed(|| self.queue(context))?;
        // How often a region repeats its loops is known only on the card.
        let traffic = if self.program.is_region { 0 } else { launch.bytes };
        report::charge(|cost| (cost.running, cost.traffic, cost.staged) = (time, traffic, staged));
        number
    }

    #[cold]
    fn fetch_inputs(&self) -> Result<Vec<DeviceCopy>> {
        let arrays = self.program.arrays.iter().zip(&self.ready.launch.transfers).zip(&self.held);
        let fetch = arrays.filter_map(|((array, transfer), held)| {
            let Storage::Capture(capture) = array.storage else { return None };
            let is_input = held.lease.is_some() && transfer.upload && transfer.written.is_empty();
            // SAFETY: the lease holds that range.
            is_input.then(|| unsafe {
                DeviceCopy::fetch(self.gpu, capture, held.address, transfer.range.clone(), array.element.size())
            })
        });
        fetch.collect()
    }

    /// Gives each array its memory. Returns whether any is the host's, and whether any is written.
    fn lend(&mut self, context: &mut Context) -> Result<(bool, bool)> {
        let (gpu, grid, mut borrows_host, mut writes, mut claims) = (self.gpu, self.ready.grid, false, false, 0);
        for (array, transfer) in self.program.arrays.iter().zip(&self.ready.launch.transfers) {
            let (mut held, len) = (Held::default(), transfer.range.len());
            let room = |elements: usize| gpu.alloc(elements.saturating_mul(array.element.size()), &array.name);
            match array.storage {
                Storage::Capture(_) if len == 0 => {}
                Storage::Capture(capture) => {
                    let (launch, write) = (self.launch, !transfer.written.is_empty());
                    // SAFETY: each capture has one array, and this is its only lease.
                    let buffer = if write { unsafe { launch.buffer_mut(capture) } } else { launch.buffer(capture) };
                    buffer.settle_unless(&self.lane.pending);
                    // SAFETY: the elements are `Element`s, and the macro borrows exclusively whatever the code writes.
                    let lease = unsafe {
                        buffer.on_device(
                            gpu,
                            Need { range: transfer.range.clone(), upload: transfer.upload, write },
                            &array.name,
                        )
                    }?;
                    (borrows_host, writes) = (borrows_host || lease.borrows_host(), writes || write);
                    (held.address, held.lease) = (lease.address(), Some((buffer, lease)));
                    if transfer.has_copies {
                        let copies = held.own.insert(room(len * grid.copies as usize)?);
                        gpu.zero(copies.address(), len * grid.copies as usize * array.element.size())?;
                    }
                    if transfer.claims > 0 {
                        held.claims =
                            (8 * claims as u64).wrapping_sub(8 * (transfer.range.start * transfer.claims) as u64);
                        claims += len * transfer.claims;
                    }
                }
                Storage::Pushed(..) if self.ready.launch.schedule.counts_pushes => {}
                Storage::Pushed(..) => {
                    (held.address, held.capacity) = (held.own.insert(room(len)?).address(), len as u64)
                }
                Storage::Scratch => {
                    held.address = held.own.insert(room(len * grid.blocks as usize * grid.threads as usize)?).address()
                }
            }
            self.held.push(held);
        }
        if claims > 0 {
            let address;
            (address, context.claim_base) = self.lane.claims(claims)?;
            self.held.iter_mut().for_each(|held| held.claims = held.claims.wrapping_add(address));
        }
        Ok((borrows_host, writes))
    }

    /// Runs the kernel only to count its pushes, and makes room for exactly those.
    #[cold]
    fn count_pushes(&mut self, context: Context, outputs: &mut [MaybeUninit<u8>]) -> Result<()> {
        self.held.iter_mut().for_each(|held| held.capacity = COUNT_ONLY);
        let number = self.start(context)?;
        let outputs = self.receive(number, outputs)?;
        for field in &self.ready.compiled.code.outputs {
            let Output::Pushed(array) = field.what else { continue };
            let (count, info, held) = (word(&outputs[field.offset..]), &self.program[array], &mut self.held[array.0]);
            let memory =
                held.own.insert(self.gpu.alloc((count as usize).saturating_mul(info.element.size()), &info.name)?);
            (held.address, held.capacity) = (memory.address(), count);
        }
        Ok(())
    }

    /// Queues the kernel, and returns the launch's number.
    #[inline]
    fn start(&mut self, mut context: Context) -> Result<u64> {
        let Ready { launch, compiled, grid, slot_bytes, .. } = self.ready;
        if *slot_bytes > 0 {
            (context.slots, context.tag) = self.lane.slots(*slot_bytes)?;
        }
        // The low half tags the mailbox, which starts as zeros.
        self.lane.launches += 1 + u64::from(self.lane.launches as u32 == u32::MAX);
        let watch = &self.lane.watch;
        (context.mailbox, context.failure) = (watch.mailbox.address(), watch.record.address());
        (context.site, context.launch, context.team_blocks) =
            (std::ptr::from_ref(*compiled).expose_provenance() as u64, self.lane.launches, grid.team_blocks);
        (1..=compiled.code.outputs_size.div_ceil(4))
            .filter(|_| !compiled.code.outputs.is_empty())
            .for_each(|at| watch.word(at).store(0, Ordering::Relaxed));

        let mut params = [MaybeUninit::<u64>::uninit(); MOST_PARAMS / 8];
        let base = params.as_mut_ptr().cast::<u8>();
        // SAFETY: a kernel with more than `MOST_PARAMS` is refused, each field lies within its struct, a value's field has
        // the size of its capture, and each array has the memory that the schedule asked for.
        unsafe {
            base.write_bytes(0, compiled.code.params_size);
            base.cast::<Context>().write(context);
            for field in &compiled.code.params {
                let word = match field.what {
                    Param::Value(capture) => {
                        base.add(field.offset)
                            .copy_from_nonoverlapping(self.launch.buffer(capture).value(false)?, field.size);
                        continue;
                    }
                    Param::Address(array) => self.held[array.0].address,
                    Param::Extent(capture, axis) => self.launch.buffer(capture).shape()[axis] as u64,
                    Param::Capacity(array) => self.held[array.0].capacity,
                    Param::Claims(array) => self.held[array.0].claims,
                    Param::Copies(array) => self.held[array.0].own.as_ref().map_or(0, DeviceBuffer::address),
                    Param::Tuning(at) => launch.tuning[at],
                };
                base.add(field.offset).cast::<u64>().write(word);
            }
            let _recording = compiled.code.may_fail.then(|| watch.hold_record());
            let geometry = Geometry {
                blocks: grid.blocks,
                threads: grid.threads,
                cooperative: launch.cooperative && grid.blocks > 1,
            };
            self.gpu.launch(compiled.kernel, geometry, std::slice::from_raw_parts(base, compiled.code.params_size))?;
        }
        Ok(context.launch)
    }

    fn sum_copies(&self) -> Result<()> {
        for (at, transfer) in self.ready.launch.transfers.iter().enumerate().filter(|(_, transfer)| transfer.has_copies)
        {
            let (Held { address, own: Some(copies), .. }, mut leaves) = (&self.held[at], Vec::new()) else { continue };
            self.program[ArrayId(at)].element.for_each_leaf(0, &mut |_, prim| leaves.push(prim));
            let len = (transfer.range.len() * leaves.len()) as u64;
            let kernel = self.gpu.kernel(sum_copies_source(leaves[0]), "sum_copies", false, 0)?;
            let count = self.ready.grid.copies;
            let sharing = (count / 4).min((1 << 18) / len.max(1)).clamp(1, 1024).next_power_of_two();
            let params = [*address, copies.address(), len, count, sharing].map(u64::to_le_bytes);
            // SAFETY: the target and each copy have `len` floats.
            unsafe {
                self.gpu.launch(
                    kernel,
                    Geometry { blocks: len.div_ceil(1024 / sharing) as u32, threads: 1024, cooperative: false },
                    params.as_flattened(),
                )
            }?;
        }
        Ok(())
    }

    /// Waits for the outputs of launch `number`.
    #[inline]
    fn receive<'o>(&self, number: u64, outputs: &'o mut [MaybeUninit<u8>]) -> Result<&'o [u8]> {
        let (code, watch) = (&self.ready.compiled.code, &self.lane.watch);
        let words = if code.outputs.is_empty() { 0 } else { code.outputs_size.div_ceil(4) };
        if words > 0 {
            self.gpu.wait_until(|| {
                (1..=words).all(|at| watch.word(at).load(Ordering::Acquire) >> 32 == number & 0xffff_ffff)
            })?;
        }
        for at in 0..words {
            outputs[4 * at..][..4]
                .write_copy_of_slice(&(watch.word(at + 1).load(Ordering::Relaxed) as u32).to_le_bytes());
        }
        // SAFETY: those bytes were just written.
        Ok(unsafe { outputs[..4 * words].assume_init_ref() })
    }

    fn deliver(&mut self, outputs: &[u8], holds: &mut Vec<(usize, usize)>) -> Result<()> {
        let capture_of = |array: usize| match self.program.arrays[array].storage {
            Storage::Capture(capture) | Storage::Pushed(capture, _) => capture,
            Storage::Scratch => unreachable!("scratch stays on the device"),
        };
        let is_holder = |capture| exchange::holders(self.program).any(|holder| holder == capture);
        for field in self.ready.compiled.code.outputs.iter().filter(|_| !self.program.exchanges.is_empty()) {
            if let Output::Value(holder) = field.what
                && is_holder(holder)
            {
                let distance = Prim::I32.read(&outputs[field.offset..]);
                holds.push((holder, (holder as i128 + distance) as usize));
            }
        }
        for field in &self.ready.compiled.code.outputs {
            let bytes = &outputs[field.offset..][..field.size];
            match field.what {
                Output::Value(capture) if is_holder(capture) => {}
                // SAFETY: the capture is borrowed exclusively, the leases are over, and the kernel posted a value of its type.
                Output::Value(capture) => unsafe {
                    self.launch
                        .buffer_mut(exchange::source_of(self.program, holds, capture))
                        .value(true)?
                        .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
                },
                Output::Pushed(array) => {
                    let held = &mut self.held[array.0];
                    if let Some(items) = held.own.take() {
                        // SAFETY: no iteration failed, so each wrote all that it counted.
                        unsafe {
                            self.launch.captures[capture_of(array.0)].grow(
                                self.gpu,
                                items,
                                word(bytes).min(held.capacity) as usize,
                            )
                        }?;
                    }
                }
                // The members of a holder go with it.
                Output::Holds(array)
                    if self
                        .program
                        .exchanges
                        .iter()
                        .all(|it| ![it.pair.0, it.pair.1].contains(&capture_of(array.0))) => {}
                Output::Holds(array) => {
                    let source = self
                        .held
                        .iter()
                        .position(|held| held.address == word(bytes) && held.address != 0)
                        .unwrap_or(array.0);
                    holds.push((capture_of(array.0), capture_of(source)));
                }
            }
        }
        Ok(())
    }
}

fn word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytes[..8].try_into().expect("eight bytes"))
}
