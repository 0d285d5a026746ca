//! Fuses the loops of a region, so that an iteration finds in its own cache what it has just used.
//!
//! Two neighbouring nests of one shape are *joined*, and a serial loop around a single nest is *sunk* into its body.
//! Either only reorders different iterations, so it is right if the result's iterations are independent. Each candidate
//! is therefore built and then surveyed, and no second dependence analysis is needed.
//!
//! A failure or a print keeps its place in the serial order through its [`Stage`](crate::ir::Stage).

mod rewrite;

use crate::ir::{For, Independence, Op, Operand, Program, Statement, Stmt, Storage, VarId};
use crate::schedule::PROMPT_TRIPS;
use crate::schedule::loops::is_ordered;
use crate::schedule::nest::{self, levels};
use crate::survey::Facts;
use crate::walk::{self, Touch};
use rewrite::{Applied, apply};
use std::borrow::Cow;
use std::collections::HashSet;

/// A body with more accesses than this would run out of registers.
const MOST_ACCESSES: usize = 64;
const MOST_STAGES: u64 = 1 << 24;

/// One change to a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fusion {
    /// The nests with these counters become one.
    Join(VarId, VarId),
    /// The serial loop with the first counter goes inside the nest with the second.
    Sink(VarId, VarId),
}

impl Fusion {
    /// In words, given the program as the user wrote it.
    pub fn describe(self, program: &Program) -> String {
        let line = |counter| locate(program, counter).0;
        match self {
            Self::Join(first, second) => {
                format!("loop on line {}: fused with that on line {}", line(second), line(first))
            }
            Self::Sink(serial, nest) => {
                format!("loop on line {}: moved inside that on line {}", line(serial), line(nest))
            }
        }
    }

    fn last(self) -> VarId {
        let (Self::Join(_, last) | Self::Sink(_, last)) = self;
        last
    }
}

/// Makes the fusions that this launch allows. `finish` gets the result, its survey, and those fusions in order.
pub(crate) fn choose<T>(
    program: &Program,
    survey: impl for<'p> Fn(&'p Program) -> Facts<'p>,
    finish: impl FnOnce(&Program, &Facts, Vec<Fusion>) -> T,
) -> T {
    let (mut program, mut made, mut tried) = (Cow::Borrowed(program), Vec::new(), Vec::new());
    loop {
        let (mut untried, before) = (Vec::new(), survey(&program));
        if program.is_region {
            candidates(&program.body, &mut untried);
        }
        untried.retain(|fusion| !tried.contains(fusion));
        let attempt = |fusion: Fusion| {
            tried.push(fusion);
            let mut fused = is_promising(&program, &before, fusion).then(|| Program::clone(&program))?;
            let Applied { moved, depth } = apply(&mut fused, fusion)?;
            let after = survey(&fused);
            let adds_no_risk = before.may_fail.iter().zip(&after.may_fail).all(|(before, after)| *before || !after);
            let is_right = adds_no_risk
                && moved.iter().all(|message| !before.may_fail[message.0])
                && stays_independent(&fused, &after, fusion, depth);
            drop(after);
            is_right.then_some((fused, fusion))
        };
        let Some((fused, fusion)) = untried.into_iter().find_map(attempt) else {
            return finish(&program, &before, made);
        };
        drop(before);
        program = Cow::Owned(fused);
        made.push(fusion);
    }
}

/// `program` after `fusions`, which [`choose`] gave.
pub(crate) fn replay(program: &Program, fusions: &[Fusion]) -> Program {
    let mut program = program.clone();
    for &fusion in fusions {
        apply(&mut program, fusion).expect("it was applied when it was chosen");
    }
    program
}

fn offloaded(statement: &Statement) -> Option<&For> {
    if let Stmt::For(code) = &statement.stmt { code.parallel.is_some().then_some(code) } else { None }
}

/// Inner ones first.
fn candidates(block: &[Statement], found: &mut Vec<Fusion>) {
    for statement in block.iter().filter(|statement| offloaded(statement).is_none()) {
        statement.stmt.blocks().for_each(|inner| candidates(inner, found));
        if let Stmt::For(serial) = &statement.stmt {
            found.extend(serial.body.last().and_then(offloaded).map(|code| Fusion::Sink(serial.counter, code.counter)));
        }
    }
    let loops: Vec<_> = block.iter().filter_map(offloaded).collect();
    found.extend(loops.windows(2).map(|pair| Fusion::Join(pair[0].counter, pair[1].counter)));
}

fn find(program: &Program, counter: VarId) -> &For {
    locate(program, counter).1
}

/// The loop with `counter`, and its line.
fn locate(program: &Program, counter: VarId) -> (u32, &For) {
    let mut found = None;
    walk::each(&program.body, &mut |statement| match &statement.stmt {
        Stmt::For(code) if code.counter == counter => found = Some((statement.at.line, &**code)),
        _ => {}
    });
    found.expect("a fusion names loops of its program")
}

/// Whether the loops have shapes and bodies that `fusion` can handle.
fn is_promising(program: &Program, facts: &Facts, fusion: Fusion) -> bool {
    let is_plain = |code: &For| {
        let levels = levels(program, code);
        levels.iter().all(|level| facts.loops.contains_key(&level.counter))
            && walk::parallel_loops(&levels[levels.len() - 1].body).is_empty()
            && !is_ordered(program, code)
            && facts
                .accesses_in(code.counter)
                .iter()
                .all(|access| matches!(program[access.array].storage, Storage::Capture(_)))
            && !walk::any(&code.body, &mut |stmt| {
                stmt.touch().is_some_and(|(_, touch)| !matches!(touch, Touch::Read | Touch::Write))
            })
    };
    // Threads can follow only one order, and a fused body has no shared tiles to turn the others.
    let share_an_order = |nests: &[&For]| {
        let fastest = nests.iter().flat_map(|code| {
            let symbols: Vec<_> =
                levels(program, code).iter().map(|level| facts.loops[&level.counter].symbol).collect();
            facts.accesses_in(code.counter).iter().filter_map(move |access| {
                let strides = symbols.iter().map(|&symbol| access.form.coefficient(symbol).abs()).zip(0..);
                let moving: Vec<(i128, usize)> = strides.filter(|&(stride, _)| stride != 0).collect();
                moving.iter().min().filter(|_| moving.len() > 1).map(|&(_, level)| level)
            })
        });
        fastest.collect::<HashSet<_>>().len() <= 1
    };
    let stages = |code: &For| code.parallel.as_ref().map_or(0, |directive| directive.later_stages);
    match fusion {
        Fusion::Join(first, second) => {
            let pair = [first, second].map(|counter| find(program, counter));
            let [ours, theirs] = pair.map(|code| levels(program, code));
            let same_count = |(a, b): (&&For, &&For)| {
                let [a, b] = [a, b].map(|code| &facts.loops[&code.counter]);
                let [our_limit, their_limit] = [a, b].map(|found| &facts.symbols[found.symbol].limit);
                a.count == b.count && (a.count.as_point().is_some() || our_limit.is_some() && our_limit == their_limit)
            };
            pair.into_iter().all(|code| is_plain(code) && stages(code) < MOST_STAGES)
                && share_an_order(&pair)
                && !(facts.loops[&first].may_fail && facts.may_not_end(pair[1]))
                && ours.len() == theirs.len()
                && ours.iter().zip(&theirs).all(same_count)
                && facts.accesses_in(first).len() + facts.accesses_in(second).len() <= MOST_ACCESSES
        }
        Fusion::Sink(serial, counter) => {
            let code = find(program, counter);
            let prints = walk::any(&code.body, &mut |stmt| matches!(stmt, Stmt::Print { .. }));
            let is_short = |serial| facts.loops[&serial].count.hi <= PROMPT_TRIPS && stages(code) < MOST_STAGES;
            is_plain(code)
                && share_an_order(&[code])
                && !(facts.loops[&counter].may_fail && facts.may_not_end(code))
                && code.parallel.as_ref().is_some_and(|directive| directive.folds.is_empty())
                && (!prints && !facts.loops[&counter].may_fail || is_short(serial))
        }
    }
}

/// Whether no level of the nest that `fusion` made has iterations that depend on each other.
fn stays_independent(program: &Program, facts: &Facts, fusion: Fusion, depth: usize) -> bool {
    let (Fusion::Join(counter, _) | Fusion::Sink(_, counter)) = fusion;
    let code = find(program, counter);
    let levels = levels(program, code);
    let is_claimed = code.parallel.as_ref().is_some_and(|directive| directive.independence != Independence::Unclaimed);
    // The claim was made of each run of the loop, and so holds for all of them together if they touch the same elements.
    let is_as_claimed = |array| match fusion {
        Fusion::Sink(serial, _) if is_claimed && depth == 1 => {
            let depth = facts.loops[&counter].depth;
            let mut touches = facts.accesses_in(counter).iter().filter(|access| access.array == array).peekable();
            let index = touches.peek().map(|access| access.index);
            index.and_then(Operand::var).is_some_and(|index| !varying(find(program, serial)).contains(&index))
                && touches.all(|access| {
                    Some(access.index) == index && access.depth == depth + 1 && access.is_never_skipped_from(depth)
                })
        }
        _ => false,
    };
    levels.len() == depth
        && levels.iter().all(|level| {
            facts.loops.contains_key(&level.counter)
                && facts.conflicts(program, level.counter, &Default::default()).into_iter().all(is_as_claimed)
        })
}

/// The variables of `serial`'s body that may differ from one of its trips to the next.
fn varying(serial: &For) -> HashSet<VarId> {
    let (written, mut varying) = (nest::written(&serial.body), HashSet::from([serial.counter]));
    walk::each(&serial.body, &mut |statement| match &statement.stmt {
        Stmt::Let(var, op)
            if matches!(op, Op::Load(place) if written.contains(&nest::whole(place.root)))
                || statement.stmt.uses().iter().any(|used| varying.contains(used)) =>
        {
            varying.insert(*var);
        }
        Stmt::For(code) => drop(varying.insert(code.counter)),
        _ => {}
    });
    varying
}
