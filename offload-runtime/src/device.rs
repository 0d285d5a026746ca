//! Which device runs this thread's loops.

use std::cell::Cell;
use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use crate::cuda::{self, Gpu};
use crate::error::{Error, OrRaise, Result};

/// A place where offloaded loops run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Device {
    /// The NVIDIA card with this ordinal.
    Cuda(usize),
    /// The calling thread and those of rayon's pool, as many in all as the pool has.
    Cpu,
    /// The calling thread, one iteration after another.
    Serial,
}

/// A device that has been started.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Gpu(&'static Gpu),
    Cpu,
    Serial,
}

thread_local! {
    static CURRENT: Cell<Option<Target>> = const { Cell::new(None) };
}

/// This thread's device. Panics if `OFFLOAD_DEVICE` asks for one that cannot be used.
#[inline]
#[track_caller]
pub(crate) fn current() -> Target {
    try_current().or_raise()
}

#[inline]
pub(crate) fn try_current() -> Result<Target> {
    CURRENT.get().map_or_else(adopt_default, Ok)
}

#[cold]
fn adopt_default() -> Result<Target> {
    static DEFAULT: OnceLock<Result<Target>> = OnceLock::new();
    let target = DEFAULT.get_or_init(from_environment).clone()?;
    CURRENT.set(Some(target));
    Ok(target)
}

fn from_environment() -> Result<Target> {
    let setting = std::env::var_os("OFFLOAD_DEVICE").unwrap_or_default();
    let setting = setting.to_string_lossy();
    if matches!(normalized(&setting).as_str(), "" | "auto") {
        return Ok(best_available());
    }
    setting.parse().map_err(|error| Error::new(format!("OFFLOAD_DEVICE: {error}, or leave it at `auto`"))).and_then(
        |device: Device| {
            device.start().map_err(|error| Error::new(format!("OFFLOAD_DEVICE is `{}`, but {error}", setting.trim())))
        },
    )
}

fn best_available() -> Target {
    let mut first_error = None;
    for ordinal in 0..cuda::card_count().unwrap_or(0).max(1) {
        match Gpu::get(ordinal) {
            Ok(gpu) => return Target::Gpu(gpu),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error.filter(|_| cuda::card_is_present()) {
        eprintln!("offload: using CPU threads, because {error}");
    }
    Target::Cpu
}

fn normalized(text: &str) -> String {
    text.split_whitespace().collect::<String>().to_ascii_lowercase()
}

impl Device {
    /// The device of the calling thread: that of the innermost [`on`], or else the one `OFFLOAD_DEVICE` selects.
    ///
    /// # Panics
    /// If `OFFLOAD_DEVICE` is malformed or names a card that cannot be used.
    #[track_caller]
    pub fn current() -> Self {
        Self::try_current().or_raise()
    }

    /// As [`Device::current`], with an error in place of the panic.
    pub fn try_current() -> Result<Self> {
        Ok(match try_current()? {
            Target::Gpu(gpu) => Self::Cuda(gpu.ordinal()),
            Target::Cpu => Self::Cpu,
            Target::Serial => Self::Serial,
        })
    }

    /// Starts the device if need be, or says why it cannot be used.
    pub fn check(self) -> Result<()> {
        self.start().map(drop)
    }

    fn start(self) -> Result<Target> {
        Ok(match self {
            Self::Cuda(ordinal) => Target::Gpu(Gpu::get(ordinal)?),
            Self::Cpu => Target::Cpu,
            Self::Serial => Target::Serial,
        })
    }
}

/// Runs `work` with `device` as the calling thread's device. Threads that `work` starts do not inherit it.
///
/// # Panics
/// If the device cannot be used; [`Device::check`] tells beforehand.
#[track_caller]
pub fn on<R>(device: Device, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Target>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(Some(device.start().or_raise())));
    work()
}

/// The devices of this machine: each card that has a driver and a suitable NVRTC, then `Cpu` and `Serial`.
pub fn devices() -> Vec<Device> {
    let cards = (0..cuda::card_count().unwrap_or(0)).filter(|&ordinal| cuda::can_compile_for(ordinal));
    cards.map(Device::Cuda).chain([Device::Cpu, Device::Serial]).collect()
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match *self {
            Self::Cuda(ordinal) => match cuda::Properties::of(ordinal) {
                Ok(card) => format!("cuda:{ordinal} ({})", card.name),
                Err(_) => format!("cuda:{ordinal}"),
            },
            Self::Cpu => format!("cpu ({} threads)", rayon::current_num_threads()),
            Self::Serial => "serial".into(),
        })
    }
}

/// Reads `cuda`, `cuda:N`, `cpu` or `serial`. Case and spaces do not matter.
impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match normalized(text).as_str() {
            "cuda" => Some(Self::Cuda(0)),
            "cpu" => Some(Self::Cpu),
            "serial" => Some(Self::Serial),
            other => other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).map(Self::Cuda),
        }
        .ok_or_else(|| Error::new(format!("`{text}` is not a device; write `cuda`, `cuda:N`, `cpu` or `serial`")))
    }
}
