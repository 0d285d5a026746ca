//! What CPU threads need to know about a loop: whether it can be split, along which levels, and how its scans run.

mod scans;
mod tiles;

use crate::alike::Definitions;
use crate::check::dependence::overlap;
use crate::ir::{ArrayId, For, Independence, Place, Program, Root, Stmt, Storage, VarId};
use crate::schedule::{self, Refusal, nest, parts};
use crate::survey::Facts;
use crate::ty::Ty;
use crate::walk;
pub(crate) use scans::first_pass;
pub use scans::{FirstPass, allows_two_passes};
use std::collections::BTreeMap;

/// With this many, the outer loop alone keeps the threads busy.
const ENOUGH_ITERATIONS: i128 = 16;

/// What the launch test says about a loop on the host.
pub struct Verdict {
    /// A guess at the statements that it runs.
    pub work: u64,
    /// The captures that its iterations must claim, each with the parts of an element, or why they must run in order.
    pub claims: Result<BTreeMap<usize, usize>, Refusal>,
    /// The same, for the captures for which only `unsafe(independent)` vouches.
    pub trusted: BTreeMap<usize, usize>,
    /// The syntax node of the loop that ends its body, if the iterations of that are independent too.
    pub inner: Option<u32>,
    /// The inner loops that are best cut up for the cache's sake: each one's syntax node, and its number of parts.
    pub tiles: Vec<(u32, u64)>,
    /// By name, the most that an iteration may move a cursor. One that moves it further will panic, and must run in order.
    pub rations: Vec<(String, u64)>,
}

/// The arrays through which the iterations of the loop with `counter`, in the main loop's nest, may depend on each other.
fn conflicts(program: &Program, facts: &Facts, counter: VarId) -> Vec<ArrayId> {
    let directive = schedule::main_loop(program).and_then(|code| code.parallel.as_ref());
    directive.map_or(Vec::new(), |directive| facts.conflicts(program, counter, directive))
}

/// `with_loans` is `program` with the references that the host makes, if it makes any.
pub(crate) fn verdict<'a>(
    program: &'a Program,
    with_loans: Option<&'a Program>,
    survey: impl Fn(&'a Program) -> Facts<'a>,
) -> Verdict {
    let facts = &survey(program);
    let mut verdict = Verdict {
        work: facts.work,
        claims: Ok(BTreeMap::new()),
        trusted: BTreeMap::new(),
        inner: None,
        tiles: Vec::new(),
        rations: Vec::new(),
    };
    let is_reached = |code: &For| facts.loops.contains_key(&code.counter);
    let reached = schedule::main_loop(program).filter(|code| is_reached(code));
    let Some((code, directive)) = reached.and_then(|code| Some((code, code.parallel.as_ref()?))) else {
        return verdict;
    };
    verdict.rations = scans::rations(program, facts, code);
    let lending = with_loans.map(|program| (program, survey(program)));
    let touched = |code: &For| conflicts(program, facts, code.counter);
    let borrowed =
        |code: &For| lending.as_ref().map_or(Vec::new(), |(program, facts)| conflicts(program, facts, code.counter));
    let captures = |arrays: Vec<ArrayId>| {
        let claim = |array: ArrayId| match program[array].storage {
            Storage::Capture(capture) => Some((capture, parts::per_element(program, facts, code.counter, array))),
            _ => None,
        };
        arrays.into_iter().filter_map(claim).collect()
    };

    let (in_doubt, aliased) = (touched(code), borrowed(code));
    verdict.claims = schedule::loops::claims(program, facts, code, directive).map(captures);
    // A claim covers the references into the arrays that need it.
    let claims_too_much = |array| {
        directive.independence == Independence::Checked
            && with_loans.is_some_and(|program| lends_what_it_leaves(program, array))
    };
    let is_unsettled = |&&array: &&ArrayId| !in_doubt.contains(&array) || claims_too_much(array);
    if let (Some(&array), Ok(_)) = (aliased.iter().find(is_unsettled), &verdict.claims) {
        verdict.claims = Err(Refusal::Dependent(format!(
            "on CPU threads, an iteration's reference into `{}` may cover what another iteration uses; borrow only \
             the part that is needed",
            program[array].name
        )));
    }
    if in_doubt.is_empty() && aliased.is_empty() {
        let is_free = |code: &&For| is_reached(code) && touched(code).is_empty() && borrowed(code).is_empty();
        let levels: Vec<_> =
            std::iter::successors(Some(code), |outer| nest::perfect_inner(program, outer).filter(is_free)).collect();
        verdict.inner = (levels.len() > 1).then(|| node_of_inner(code));
        verdict.tiles = tiles::choose(program, facts, &levels);
    }
    let is_short = facts.loops[&code.counter].count.hi < ENOUGH_ITERATIONS;
    if is_short && directive.independence == Independence::Trusted && directive.collapse > 1 && verdict.claims.is_ok() {
        // The claim then speaks of the inner iterations too, and covers the references into the arrays that need it.
        let is_covered =
            |inner: &&For| is_reached(inner) && borrowed(inner).iter().all(|it| touched(inner).contains(it));
        verdict.inner = nest::perfect_inner(program, code).filter(is_covered).map(|_| node_of_inner(code));
    }
    if directive.independence == Independence::Trusted {
        verdict.trusted = captures(in_doubt);
    }
    verdict
}

/// Whether a reference into `array` covers more than is used through it, in a way that could refute a claim that is true:
/// it runs to an end of the array, or it would collide with an access by another index when its own accesses would not.
fn lends_what_it_leaves(program: &Program, array: ArrayId) -> bool {
    let (mut loans, mut accesses, mut has_open_loan) = (Vec::new(), Vec::new(), false);
    walk::each(&program.body, &mut |statement| match (&statement.stmt, statement.stmt.touch()) {
        (_, Some((place, _))) if !matches!(place.root, Root::Element(of, _) if of == array) => {}
        (Stmt::Loan { is_open: true, .. }, _) => has_open_loan = true,
        // The loan of a run within a fixed-size array names all of that array, but only the run is claimed.
        (Stmt::Loan { place, .. }, _) if matches!(program.type_at(place), Ty::Array(..)) => {}
        (Stmt::Loan { place, len, mutable, .. }, _) => {
            loans.extend((len.as_int() == Some(1)).then_some((place, *mutable)))
        }
        (_, access) => accesses.extend(access),
    });
    let definitions = Definitions::of(program, &program.body, |_| true);
    has_open_loan
        || loans.iter().any(|(loan, mutable)| {
            let (own, others): (Vec<_>, Vec<_>) =
                accesses.iter().partition(|(place, _)| definitions.same_element(place.root, loan.root));
            !own.is_empty()
                && others.iter().any(|(other, touch)| {
                    let collides =
                        |place: &Place, writes: bool| (writes || touch.writes()) && overlap(&place.path, &other.path);
                    collides(loan, *mutable) && !own.iter().any(|(place, touch)| collides(place, touch.writes()))
                })
        })
}

/// The syntax node of the loop that ends the body of `outer`.
fn node_of_inner(outer: &For) -> u32 {
    outer.body.last().expect("it has an inner loop").at.node
}
