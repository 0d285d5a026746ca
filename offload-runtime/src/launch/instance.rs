//! What is kept between launches: each instantiation's plan and kernels, and each thread's latest decisions.

use super::lane::MOST_PARAMS;
use super::{Launch, report};
use crate::cuda::{self, Gpu, lock};
use crate::error::{OrRaise, Result};
use crate::witness::answer::{self, Describe};
use offload_compiler::schedule::{Refusal, Schedule};
use offload_compiler::{Input, Plan};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// One offloaded loop or region in the source. Generic code shares it between its instantiations.
pub struct Site {
    encoded: &'static [u8],
    pub(crate) file: &'static str,
    pub(crate) line: u32,
    debug: bool,
    /// Whether an iteration is so short that a few thousand are not worth a second thread.
    pub(crate) is_light: bool,
    instances: OnceLock<&'static Instance>,
    has_spoken: AtomicBool,
}

pub(crate) struct Instance {
    describe: Describe,
    next: OnceLock<&'static Instance>,
    pub id: usize,
    pub plan: Plan,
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
        Self { encoded, file, line, debug, is_light, instances: OnceLock::new(), has_spoken: AtomicBool::new(false) }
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
        let kernel = gpu.kernel(&code.source, &code.name, self.plan.program().fast_math)?;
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

/// A loop is often run on a few shapes in turn, such as the levels of a multigrid.
const REMEMBERED: usize = 12;

/// What one thread last decided about each instance, by the inputs of the launch test.
pub(crate) struct Memo<T> {
    inputs: Vec<i128>,
    decisions: Vec<Vec<(Vec<i128>, Rc<T>)>>,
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
            Input::Extent { capture, axis } => launch.captures[capture].buffer().shape()[axis] as i128,
            // SAFETY: the plan was made from this capture's type, and names an initialised integer within it.
            Input::Scalar { capture, offset, prim } => unsafe {
                let value = launch.captures[capture].buffer().value(false).or_raise();
                prim.read(std::slice::from_raw_parts(value.add(offset), prim.size()))
            },
        }));
        if self.decisions.len() <= instance.id {
            self.decisions.resize_with(instance.id + 1, Vec::new);
        }
        let decisions = &mut self.decisions[instance.id];
        if let Some((_, known)) = decisions.iter().find(|known| known.0 == self.inputs) {
            return Ok(known.clone());
        }
        let decision = Rc::new(report::preparing(|| decide(&self.inputs))?);
        decisions.truncate(REMEMBERED - 1);
        decisions.insert(0, (self.inputs.clone(), decision.clone()));
        Ok(decision)
    }
}
