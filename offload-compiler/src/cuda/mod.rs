//! Prints a specialised program as CUDA C. Every decision has been made by the schedule.
//!
//! # The launch protocol
//!
//! A kernel takes one struct: a [`Context`], then its [`Param`]s. It reports to the host through a mailbox in mapped
//! memory, whose first word says that something failed and whose others carry its [`Output`]s. Blocks pass values to
//! each other through slots in device memory. Each 8-byte word of either holds four bytes of data and a tag that is new
//! for each exchange, so a reader needs no fence to know that a word is fresh, and nothing has to be cleared.
//!
//! A failed check writes a record and ends its iteration. It never traps, as that would end CUDA for the whole process.

mod bins;
mod expr;
mod fold;
mod kernel;
mod names;
mod nest;
mod on_chip;
mod ordered;
mod stmt;
mod streams;
mod tile;
mod types;

use crate::ir::{ArrayId, Label, Message, MessageId, Operand, Program, Stage, VarId};
use crate::schedule::Schedule;
use crate::ty::Prim;
use std::collections::HashMap;
use std::sync::LazyLock;

/// The device code that the schedules call.
const LIBRARY: [&str; 5] = [
    include_str!("basics.cuh"),
    include_str!("on_chip.cuh"),
    include_str!("teams.cuh"),
    include_str!("scan.cuh"),
    include_str!("atomics.cuh"),
];

/// The kernel that adds a float array reduction's private copies to its target.
pub fn sum_copies_source(element: Prim) -> &'static str {
    static SOURCES: LazyLock<[String; 2]> = LazyLock::new(|| {
        ["f32", "f64"].map(|element| {
            let code = format!("typedef {element} Element;\n{}", include_str!("sum_copies.cu"));
            crate::prelude::link(&code, &LIBRARY) + &code
        })
    });
    &SOURCES[usize::from(element == Prim::F64)]
}

/// The head of every kernel's parameters. It mirrors `rt::Context`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Context {
    /// The address of the slots.
    pub slots: u64,
    /// The address of the mailbox.
    pub mailbox: u64,
    /// The address of the failure record.
    pub failure: u64,
    /// The address of the print buffer.
    pub prints: u64,
    /// Names the kernel in a failure record.
    pub site: u64,
    /// The number of this launch, which also tags the mailbox.
    pub launch: u64,
    /// The claims of `independent` that are at most this are from earlier loops.
    pub claim_base: u64,
    /// The tag of the first exchange through the slots.
    pub tag: u32,
    /// The blocks in each team that spans several.
    pub team_blocks: u32,
}

/// A generated kernel, and how to call it.
pub struct Kernel {
    /// Its entry point.
    pub name: String,
    /// The CUDA C.
    pub source: String,
    /// What goes where in its parameter struct.
    pub params: Vec<Field<Param>>,
    /// That struct's size.
    pub params_size: usize,
    /// What it posts to the mailbox.
    pub outputs: Vec<Field<Output>>,
    /// The size of all that.
    pub outputs_size: usize,
    /// The texts of its panics and prints.
    pub messages: Vec<Message>,
    /// Whether any check is left in it.
    pub may_fail: bool,
    /// Whether a failure may come after the outputs.
    pub fails_late: bool,
    /// The size of each print record, or 0 if it does not print.
    pub print_size: usize,
    /// The dynamic shared memory of each block.
    pub shared_bytes: usize,
    /// In each set of slots, for each block: the words of the largest value that blocks combine, and a counter.
    exchange_words: usize,
    /// For each ordered pass: its words, and the index of its tile count in the tuning.
    trees: Vec<(usize, usize)>,
}

impl Kernel {
    /// The bytes of slots that a launch needs.
    pub fn slot_bytes(&self, blocks: u32, tuning: &[u64]) -> usize {
        let trees = self.trees.iter().map(|&(words, tiles)| words * (tuning[tiles] as usize / 16 * 17 + 32));
        // The grid and its teams each have two sets.
        8 * (4 * self.exchange_words * blocks as usize + trees.sum::<usize>())
    }
}

/// A member of a generated struct.
#[derive(Clone, Debug)]
pub struct Field<T> {
    /// What it holds.
    pub what: T,
    /// Its offset in bytes.
    pub offset: usize,
    /// Its size in bytes.
    pub size: usize,
}

/// A kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// A capture's bytes.
    Value(usize),
    /// The address of an array's first element.
    Address(ArrayId),
    /// The length of one axis of a capture.
    Extent(usize, usize),
    /// How many elements may be pushed. With `u64::MAX` the kernel only counts them.
    Capacity(ArrayId),
    /// The address of an array's claims.
    Claims(ArrayId),
    /// The address of an array's private copies.
    Copies(ArrayId),
    /// One of the launch's tuning numbers.
    Tuning(usize),
}

/// What a kernel tells the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// A capture's last value.
    Value(usize),
    /// How many elements were pushed, as a `u64`.
    Pushed(ArrayId),
    /// The address of the memory that a region's exchanges left under this array's name.
    Holds(ArrayId),
}

/// Where the statements that are being printed run.
#[derive(Clone, Default)]
struct Setting {
    /// The team that runs them together, unless one thread does.
    team: Option<Team>,
    /// Where a failure jumps, and the flags that it raises.
    on_failure: (String, Vec<String>),
    /// Whether a failure goes unrecorded, because the iteration will run again.
    rehearsal: bool,
    /// Orders failures and prints as the serial program would meet them.
    key: [String; 4],
}

#[derive(Clone)]
struct Team {
    name: String,
    /// The variable that counts its loops, and its place in the key.
    phase: (String, usize),
    /// The flag that one of its threads has failed, if any can.
    failed: Option<String>,
    /// Whether that flag takes one instruction to share, and so need not travel with a reduction.
    votes: bool,
    /// The folds of the loop that it is a worker of. Only its leader may contribute to them.
    folds: Vec<crate::ir::FoldId>,
}

struct Emitter<'a> {
    program: &'a Program,
    schedule: &'a Schedule,
    text: String,
    indent: usize,
    /// The Rust file that the last `#line` named.
    located: Option<u32>,
    names: names::Names,
    types: types::Types,
    /// Constant tables.
    globals: String,
    params: Vec<types::Member<Param>>,
    setting: Setting,
    may_fail: bool,
    /// Whether it works on fields, whose zeros make it worth testing each dividend.
    reads_floats: bool,
    /// Whether anything needs the folds' results.
    has_results: bool,
    uses: Vec<u32>,
    written: Vec<bool>,
    /// The expressions of the variables that are used once, and so get no name.
    inlined: HashMap<VarId, expr::Code>,
    /// Other names for variables: the members of the struct that holds a fold's state.
    bound: HashMap<VarId, String>,
    /// The variables that stand in for members of such structs.
    apart: HashMap<String, String>,
    labels: HashMap<Label, String>,
    jumped_to: Vec<String>,
    /// The elements that the current iteration has in registers, and whether stores also go to memory.
    registers: HashMap<(ArrayId, Operand), (String, bool)>,
    /// The checks that a test on entry has made already.
    implied: Vec<MessageId>,
    /// What holds an array's elements in its place, on the multiprocessor.
    stand_ins: HashMap<ArrayId, String>,
    /// The inner levels of the nests that are being printed, and whether each needs a guard.
    collapsed: HashMap<VarId, bool>,
    stamps: HashMap<VarId, String>,
    stages: HashMap<MessageId, Stage>,
    staging_bytes: usize,
    exchange_words: usize,
    trees: Vec<(usize, usize)>,
}

pub use kernel::PRINT_HEADER;
pub(crate) use kernel::emit;

impl Emitter<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("  ", self.indent));
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }

    /// `head { body }`
    fn braced(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.enclosed(head, "}", body);
    }

    fn enclosed(&mut self, head: impl AsRef<str>, tail: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.line(tail);
    }

    fn unrolled(&mut self, name: &str, count: u32, body: impl FnOnce(&mut Self)) {
        if count == 1 {
            return self.braced("", |this| {
                this.line(format!("constexpr int {name} = 0;"));
                body(this);
            });
        }
        self.line("#pragma unroll");
        self.braced(format!("for (int {name} = 0; {name} < {count}; {name}++)"), body);
    }

    /// Prints `body` in another setting, whose failures end it. `change` adapts the current setting.
    fn within(&mut self, change: impl FnOnce(&mut Setting), body: impl FnOnce(&mut Self)) {
        let (outer, end) = (self.setting.clone(), self.names.fresh("next"));
        self.setting.on_failure.0.clone_from(&end);
        change(&mut self.setting);
        self.labelled(&end, body);
        self.setting = outer;
    }

    /// Prints `body`, in braces and followed by `label` if it jumps there.
    fn labelled(&mut self, label: &str, body: impl FnOnce(&mut Self)) {
        let start = self.text.len();
        body(self);
        if self.jumped_to.iter().any(|target| target == label) {
            let inner = self.text.split_off(start);
            self.braced("", |this| {
                inner
                    .lines()
                    .for_each(|line| this.text.extend([if line.starts_with('#') { "" } else { "  " }, line, "\n"]))
            });
            self.line(format!("{label}:;"));
        }
    }

    fn jump(&mut self, label: &str) -> String {
        self.jumped_to.push(label.into());
        format!("goto {label};")
    }
}
