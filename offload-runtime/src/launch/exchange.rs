//! A kernel exchanges only addresses and values. Afterwards the host repeats enough of the region's `swap`s to give each
//! name what it should hold.

use super::Launch;
use crate::error::OrRaise;
use offload_compiler::ir::{Alike, Program};
use std::borrow::Cow;

/// The shortest sequence of `swaps` after which each capture holds what `holds` says, as pairs of it and its source.
pub(super) fn exchanges(holds: Vec<(usize, usize)>, swaps: &[(usize, usize)]) -> Vec<usize> {
    if holds.iter().all(|(capture, source)| capture == source) {
        return Vec::new();
    }
    let start: Vec<_> = holds.iter().map(|&(capture, _)| (capture, capture)).collect();
    let mut reached = vec![(start, Vec::new())];
    for at in 0.. {
        let (state, path) = reached[at].clone();
        if state == holds {
            return path;
        }
        for (number, &(a, b)) in swaps.iter().enumerate() {
            let partner =
                |capture| [(a, b), (b, a)].iter().find(|pair| pair.0 == capture).map_or(capture, |pair| pair.1);
            let source = |capture| state.iter().find(|pair| pair.0 == capture).map_or(capture, |pair| pair.1);
            let next: Vec<_> = state.iter().map(|&(capture, _)| (capture, source(partner(capture)))).collect();
            if reached.iter().all(|known| known.0 != next) {
                reached.push((next, [&path[..], &[number]].concat()));
            }
        }
    }
    unreachable!("the region made this permutation from these exchanges")
}

/// Why the host could not finish this launch's exchanges, if it can repeat those at the syntax nodes `repeatable`.
pub(super) fn obstacle(launch: Launch, program: &Program, repeatable: &[u32]) -> Option<Cow<'static, str>> {
    if !program.exchanges.iter().all(|exchange| exchange.node.is_some_and(|node| repeatable.contains(&node))) {
        return Some("its exchanges of arrays are not all `swap`s of their own names, spelt one way".into());
    }
    let unlike = program.exchanges.iter().flat_map(|exchange| &exchange.alike).find(|it| !are_alike(launch, it))?;
    Some(format!("it exchanges structs that differ in `{}`, which the kernel cannot move", unlike.name).into())
}

fn are_alike(launch: Launch, Alike { pair, integers, .. }: &Alike) -> bool {
    let buffers = [pair.0, pair.1].map(|capture| launch.buffer(capture));
    let Some(ty) = integers else { return buffers[0].is_same(&buffers[1]) };
    let mut are_equal = true;
    ty.for_each_leaf(0, &mut |offset, prim| {
        // SAFETY: each is only read, and holds a value of this type, whose integers are initialised.
        let [a, b] = buffers.map(|buffer| unsafe {
            std::slice::from_raw_parts(buffer.value(false).or_raise().add(offset), prim.size())
        });
        are_equal &= a == b;
    });
    are_equal
}

/// The holders that `program` exchanges.
pub(super) fn holders(program: &Program) -> impl Iterator<Item = usize> {
    program.exchanges.iter().filter(|exchange| exchange.of_holders).flat_map(|it| [it.pair.0, it.pair.1])
}

/// The capture whose place the host's exchanges will move to that of `capture`, given what each holder `holds`.
pub(super) fn source_of(program: &Program, holds: &[(usize, usize)], capture: usize) -> usize {
    let reaches = &program.captures;
    let moved = holds.iter().find_map(|&(holder, source)| {
        let (rest, source) = (reaches[capture].within(&reaches[holder])?, &reaches[source]);
        reaches.iter().position(|reach| reach.within(source) == Some(rest))
    });
    moved.unwrap_or(capture)
}
