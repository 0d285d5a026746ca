//! What is kept between launches: each instantiation's plan and kernels, and each thread's latest decisions.

use super::lane::MOST_PARAMS;
use super::{Launch, report};
use crate::cuda::{self, Gpu, lock};
use crate::error::{OrRaise, Result};
use crate::witness::answer::{self, Describe};
use offload_compiler::schedule::{Refusal, Schedule};
use offload_compiler::ty::Prim;
use offload_compiler::{Input, Plan};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// One offloaded loop or region in the source. Generic code shares it between its instantiations.
pub struct Site {
    encoded: &'static [u8],
    pub(crate) file: &'static str,
    pub(crate) line: u32,
    debug: bool,
    /// Whether an iteration is so short that a few thousand are not worth a second thread.
    pub(crate) is_light: bool,
    /// How long its middle stretch last took on the host, in nanoseconds.
    pub(crate) pace: AtomicU32,
    instances: OnceLock<&'static Instance>,
    has_spoken: AtomicBool,
}

pub(crate) struct Instance {
    describe: Describe,
    next: OnceLock<&'static Instance>,
    pub id: usize,
    pub plan: Plan,
    /// Whether CPU threads can take its scans in two passes.
    pub has_two_passes: OnceLock<bool>,
    kernels: Mutex<Vec<&'static Compiled>>,
}

/// A kernel on one GPU.
pub(crate) struct Compiled {
    ordinal: usize,
    pub schedule: Schedule,
    pub code: offload_compiler::cuda::Kernel,
    pub kernel: &'static cuda::Kernel,
    pub instance: &'static Instance,
}

impl Site {
    /// `encoded` is the surface IR.
    pub const fn new(encoded: &'static [u8], file: &'static str, line: u32, debug: bool, is_light: bool) -> Self {
        Self {
            encoded,
            file,
            line,
            debug,
            is_light,
            pace: AtomicU32::new(u32::MAX),
            instances: OnceLock::new(),
            has_spoken: AtomicBool::new(false),
        }
    }

    #[inline]
    pub(crate) fn instance(&'static self, describe: Describe) -> &'static Instance {
        let mut link = &self.instances;
        loop {
            let instance = *link.get_or_init(|| self.link(describe));
            if std::ptr::fn_addr_eq(instance.describe, describe) {
                return instance;
            }
            link = &instance.next;
        }
    }

    #[cold]
    fn link(&self, describe: Describe) -> &'static Instance {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let plan = report::preparing(|| Plan::link(&answer::unit(self.encoded, self.file, self.debug, describe)))
            .unwrap_or_else(|problem| panic!("{problem}"));
        Box::leak(Box::new(Instance {
            describe,
            next: OnceLock::new(),
            id: COUNT.fetch_add(1, Relaxed),
            plan,
            has_two_passes: OnceLock::new(),
            kernels: Mutex::default(),
        }))
    }

    pub(crate) fn say_once(&self, what: std::fmt::Arguments) {
        if !self.has_spoken.swap(true, Relaxed) {
            tracing::warn!(target: "offload", file = self.file, line = self.line, "{what}");
            eprintln!("offload: {}:{}: {what}", self.file, self.line);
        }
    }
}

impl Instance {
    pub fn kernel_count(&self) -> usize {
        lock(&self.kernels).len()
    }

    pub fn compiled(
        &'static self,
        gpu: &'static Gpu,
        schedule: &Schedule,
    ) -> Result<Result<&'static Compiled, Refusal>> {
        let mut kernels = lock(&self.kernels);
        if let Some(known) = kernels.iter().find(|known| known.ordinal == gpu.ordinal() && known.schedule == *schedule)
        {
            return Ok(Ok(known));
        }
        let code = self.plan.kernel(schedule);
        let arguments = code.messages.iter().map(|message| message.args.iter().map(|ty| ty.size().max(1)).sum());
        if arguments.chain([code.params_size, code.outputs_size]).any(|size: usize| size > MOST_PARAMS) {
            return Ok(Err(Refusal::Unsuited(format!(
                "the values that it takes, returns or formats exceed {MOST_PARAMS} bytes"
            ))));
        }
        let kernel = gpu.kernel(&code.source, &code.name, self.plan.program().fast_math, code.shared_bytes)?;
        let compiled = Box::leak(Box::new(Compiled {
            ordinal: gpu.ordinal(),
            schedule: schedule.clone(),
            code,
            kernel,
            instance: self,
        }));
        tracing::debug!(target: "offload", kernel = compiled.code.name, card = gpu.ordinal(), "a kernel is ready");
        kernels.push(compiled);
        Ok(Ok(compiled))
    }
}

/// A loop is often run on many shapes or offsets in turn, and deciding again takes as long as dozens of launches.
const REMEMBERED: usize = 1024;

/// What one thread has decided about each instance, by the inputs of the launch test.
pub(crate) struct Memo<T> {
    inputs: Vec<i128>,
    decisions: Vec<Decisions<T>>,
}

struct Decisions<T> {
    latest_inputs: Vec<i128>,
    latest: Option<Rc<T>>,
    all: BTreeMap<Vec<i128>, Rc<T>>,
}

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self { inputs: Vec::new(), decisions: Vec::new() }
    }

    #[inline]
    pub fn get(
        &mut self,
        instance: &Instance,
        launch: Launch,
        decide: impl FnOnce(&[i128]) -> Result<T>,
    ) -> Result<Rc<T>> {
        self.inputs.clear();
        self.inputs.extend(instance.plan.inputs().iter().map(|input| match *input {
            Input::Extent { capture, axis } => launch.buffer(capture).shape()[axis] as i128,
            // SAFETY: the plan was made from this capture's type, and names an initialised integer within it.
            Input::Scalar { capture, offset, prim } => unsafe {
                let value = launch.buffer(capture).value(false).or_raise();
                match prim {
                    Prim::U64 => value.add(offset).cast::<u64>().read_unaligned().into(),
                    _ => prim.read(std::slice::from_raw_parts(value.add(offset), prim.size())),
                }
            },
        }));
        if self.decisions.len() <= instance.id {
            self.decisions.resize_with(instance.id + 1, || Decisions {
                latest_inputs: Vec::new(),
                latest: None,
                all: BTreeMap::new(),
            });
        }
        let decisions = &mut self.decisions[instance.id];
        if let Some(latest) = decisions.latest.as_ref().filter(|_| decisions.latest_inputs == self.inputs) {
            return Ok(latest.clone());
        }
        let decision = match decisions.all.get(&self.inputs) {
            Some(known) => known.clone(),
            None => {
                let decision = Rc::new(report::preparing(|| decide(&self.inputs))?);
                if decisions.all.len() == REMEMBERED {
                    decisions.all.clear();
                }
                decisions.all.entry(self.inputs.clone()).or_insert(decision).clone()
            }
        };
        decisions.latest_inputs.clone_from(&self.inputs);
        Ok(decisions.latest.insert(decision).clone())
    }
}
