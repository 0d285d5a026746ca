//! Refuses the array writes that are certain to make iterations depend on each other, and those that no launch could
//! ever test. It is here for its messages: the launch test is what makes a loop safe.

use super::polynomial::{Atom, Polynomial, Polynomials};
use crate::ir::{ArrayId, For, Independence, Op, Operand, Program, Root, Step, Stmt, Storage};
use crate::problem::{Location, Problem, lend_a_part};
use crate::schedule::nest::perfect_inner;
use crate::walk::{self, Touch};
use std::collections::BTreeSet;

struct Access<'a> {
    at: Location,
    index: Polynomial,
    path: &'a [Step],
    touch: Touch,
}

/// `range` is a capture that is taken for a range, though it looks like a container.
pub(super) fn check(program: &Program, range: Option<ArrayId>) -> Vec<Problem> {
    let (mut problems, mut refused) = (Vec::new(), program.refused.clone());
    // An inner loop that repeats its outer loop's `scan` has no cursors of its own.
    let mut under_cursors = Vec::new();
    walk::each(&program.body, &mut |statement| {
        let Stmt::For(code) = &statement.stmt else { return };
        let Some(parallel) = &code.parallel else { return };
        let mut level = &**code;
        let inner_loops = walk::parallel_loops(&code.body);
        for counter in inner_loops.iter().map(|inner| inner.counter).chain([code.counter]) {
            under_cursors.extend(parallel.cursors.iter().map(|cursor| (counter, cursor.0)));
        }
        for depth in 1..=parallel.collapse.max(1) {
            let polynomials = Polynomials::with_range(program, level, range);
            for array in (0..program.arrays.len()).map(ArrayId) {
                let exempt = under_cursors.contains(&(code.counter, array)) || refused.contains(&array);
                if !exempt
                    && let Some(problem) = check_array(program, level, &polynomials, array, parallel.independence)
                {
                    refused.push(array);
                    problems.push(if depth == 1 {
                        problem
                    } else {
                        problem.help(format!("or keep the inner loop in order, with `collapse({})`", depth - 1))
                    });
                }
            }
            if depth >= parallel.collapse {
                break;
            }
            let rectangular =
                |inner: &&For| !polynomials.get(inner.count).has(|atom| !matches!(atom, Atom::Invariant(_)));
            let Some(inner) = perfect_inner(program, level).filter(rectangular) else {
                let message = format!(
                    "`collapse({})` needs {0} loops, each the only statement of the one before and with bounds that do not depend on it, but only {} like that",
                    parallel.collapse,
                    if depth == 1 { "this one is".into() } else { format!("{depth} are") }
                );
                problems.push(
                    Problem::new(statement.at, message)
                        .help("remove `collapse`: a nest is collapsed as deep as is safe without it"),
                );
                break;
            };
            level = inner;
        }
    });
    for array in &program.arrays {
        let Storage::Pushed(capture, _) = array.storage else { continue };
        if program.arrays.iter().any(|other| other.storage == Storage::Capture(capture) && !other.extents.is_empty()) {
            let name = &array.name;
            let problem = Problem::new(
                program.at,
                format!(
                    "this loop pushes onto `{name}` and also looks into it, which depends on what earlier iterations pushed"
                ),
            );
            problems.push(problem.help(format!(
                "count the pushes in a variable under `scan(+: count)`, or read `{name}` before the loop"
            )));
        }
    }
    problems
}

fn check_array(
    program: &Program,
    code: &For,
    polynomials: &Polynomials,
    array: ArrayId,
    claim: Independence,
) -> Option<Problem> {
    if !matches!(program[array].storage, Storage::Capture(_)) {
        return None;
    }
    let mut accesses = Vec::new();
    walk::each(&code.body, &mut |statement| {
        if let Some((place, touch)) = statement.stmt.touch().filter(|(_, touch)| *touch != Touch::Combine)
            && let Root::Element(of, index) = place.root
            && of == array
        {
            accesses.push(Access { at: statement.at, index: polynomials.get(index), path: &place.path, touch });
        }
    });
    let name = &program[array].name;
    let writes: Vec<_> = accesses.iter().filter(|access| access.touch.writes()).collect();
    // An inner loop whose bounds vary can pick different elements for each iteration.
    let fixed_bounds = |atom| !matches!(atom, Atom::Inner(counter) if inner_count(code, counter).is_some_and(|count| polynomials.get(count).has(Atom::varies)));
    if let Some(write) = writes
        .iter()
        .find(|write| !write.index.has(|atom| atom.varies() || !fixed_bounds(atom)))
        .filter(|_| claim == Independence::Unclaimed)
    {
        let problem = Problem::new(
            write.at,
            format!(
                "every iteration writes the same elements of `{name}`, since this index does not depend on the loop's variable"
            ),
        );
        let problem = if program.lending_calls.contains(&write.at) { problem.help(lend_a_part(name)) } else { problem };
        let has_inner_loops = !walk::parallel_loops(&code.body).is_empty();
        let steps =
            "if the outer loop steps through time, remove its `#[offload]`, or write `#[offload(region)]` there";
        return Some(
            if has_inner_loops { problem.help(steps) } else { problem }
                .help(format!(
                    "to combine the iterations' values, write `#[offload(reduce(+: {name}))]`, or use another operator"
                ))
                .help(format!(
                    "if `{name}` is scratch space, write `#[offload(private({name}))]`, or declare it in the loop"
                )),
        );
    }
    // A remainder can leave gaps between the writes for the other accesses to fall in, as in a red-black sweep.
    let may_leave_gaps = |write: &Access| {
        write.index.has(|atom| matches!(atom, Atom::Part(_) | Atom::Called(_))) || tests_a_remainder(code, polynomials)
    };
    for write in &writes {
        for other in accesses.iter().filter(|other| overlap(write.path, other.path)) {
            let step = write.index.coefficient(&[Atom::Iteration]);
            let linear =
                write.index.0.keys().filter(|atoms| atoms.contains(&Atom::Iteration)).count() == 1 && step != 0;
            let offset = other.index.clone().plus(&write.index, -1).as_constant().unwrap_or(0);
            let reaches = code.count.as_int().is_none_or(|count| linear && (offset / step).abs() < count);
            if linear
                && offset != 0
                && offset % step == 0
                && reaches
                && claim == Independence::Unclaimed
                && !may_leave_gaps(write)
            {
                let verb = if other.touch.writes() { "writes" } else { "reads" };
                let which = if offset / step < 0 { "an earlier" } else { "a later" };
                return Some(
                    Problem::new(other.at, format!("this {verb} an element of `{name}` that {which} iteration writes, but iterations run in any order"))
                        .with(write.at, format!("`{name}` is written on line {}", write.at.line))
                        .help(format!("read from one array and write to another, such as `let old = {name}.clone();`"))
                        .help("for a running total, keep it in a variable and write `#[offload(scan(+: total))]`"),
                );
            }
        }
    }
    if claim != Independence::Unclaimed {
        return None;
    }
    let unknown = |access: &&Access| !can_be_tested(&access.index);
    let access =
        accesses.iter().filter(|access| writes.iter().any(|write| overlap(write.path, access.path))).find(unknown)?;
    let independent = "if no two iterations touch the same element, write `#[offload(independent)]`, which checks that as the loop runs";
    let cursor = access
        .index
        .0
        .keys()
        .flatten()
        .find_map(|atom| if let Atom::Running(fold) = atom { Some(&program[*fold].name) } else { None });
    let elsewhere = accesses.iter().find(|other| !other.index.has(|atom| matches!(atom, Atom::Running(_))));
    if let Some(other) = elsewhere.filter(|_| cursor.is_some()) {
        return Some(
            Problem::new(
                other.at,
                format!("the loop packs `{name}` through a cursor, so another iteration may be writing this element"),
            )
            .with(access.at, format!("the cursor is used on line {}", access.at.line))
            .help("pack into a second array, and exchange the two with `mem::swap` afterwards"),
        );
    }
    Some(match cursor {
        Some(cursor) => Problem::new(access.at, format!("`{name}` is indexed by the cursor `{cursor}`, which may not advance past this element, so another iteration could use it too"))
            .help(format!("follow the access with `{cursor} += 1;` on every path, and never move `{cursor}` back"))
            .help(independent),
        None => Problem::new(access.at, format!("the loop writes `{name}`, and this index could pick the same element in two iterations"))
            .help(format!("to combine the values that meet in one element, write `#[offload(reduce(+: {name}))]`, or use another operator"))
            .help(independent),
    })
}

/// Whether a launch has a chance of showing that `index` differs from one iteration to the next.
fn can_be_tested(index: &Polynomial) -> bool {
    let varying: BTreeSet<Atom> = index.0.keys().flatten().copied().filter(|atom| atom.varies()).collect();
    let parts = varying.iter().filter(|atom| matches!(atom, Atom::Part(_))).count();
    // One part of the counter repeats, but a quotient and a remainder together may not.
    let tells_iterations_apart = parts > 1 || index.has(|atom| matches!(atom, Atom::Iteration | Atom::Called(_)));
    !index.has(|atom| matches!(atom, Atom::Opaque(_) | Atom::Running(_)))
        && (varying.is_empty() || tells_iterations_apart)
}

/// Whether `code` compares a part of its counter with something, as `if (i + j) % 2 == colour` does.
fn tests_a_remainder(code: &For, polynomials: &Polynomials) -> bool {
    let is_part = |&operand: &Operand| polynomials.get(operand).has(|atom| matches!(atom, Atom::Part(_)));
    walk::any(
        &code.body,
        &mut |stmt| matches!(stmt, Stmt::Let(_, Op::Builtin(name, sides)) if (name == "==" || name == "!=") && sides.iter().any(is_part)),
    )
}

fn inner_count(code: &For, counter: crate::ir::VarId) -> Option<Operand> {
    let mut count = None;
    walk::each(&code.body, &mut |statement| match &statement.stmt {
        Stmt::For(inner) if inner.counter == counter => count = Some(inner.count),
        _ => {}
    });
    count
}

/// Whether two parts of one element may share a byte.
pub(crate) fn overlap(a: &[Step], b: &[Step]) -> bool {
    !a.iter().zip(b).any(|steps| match steps {
        (Step::Field(a), Step::Field(b)) => a != b,
        (Step::Index(a @ Operand::Const(..)), Step::Index(b @ Operand::Const(..))) => a != b,
        _ => false,
    })
}
