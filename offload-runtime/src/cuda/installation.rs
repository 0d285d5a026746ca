//! What this machine has of CUDA, and what it lacks.

use std::fmt;
use std::path::PathBuf;

use super::cache::Cache;
use super::driver::{Driver, card_count};
use super::{Gpu, Properties};
use crate::error::Result;

/// A release of CUDA, such as 13.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// The number before the point.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The driver, cards and kernel cache of this machine. Each error says how to install what is missing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Installation {
    /// The newest CUDA that the NVIDIA driver supports.
    pub driver: Result<Version>,
    /// The cards that the driver sees, by ordinal.
    pub cards: Vec<Card>,
    /// The folder of the kernel cache, unless the user has no home folder.
    pub cache: Option<PathBuf>,
}

/// One card of an [`Installation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Card {
    /// What the card is.
    pub properties: Result<Properties>,
    /// The version and file of the NVRTC that compiles for it.
    pub nvrtc: Result<(Version, PathBuf)>,
    /// The memory that is free on it.
    pub free_bytes: Result<usize>,
}

impl Installation {
    /// Looks for the driver, and starts every card.
    pub fn inspect() -> Self {
        let card = |ordinal| Card {
            properties: Properties::of(ordinal),
            nvrtc: Gpu::get(ordinal)
                .and_then(|gpu| gpu.compiler.identity())
                .map(|(version, file)| (version, file.into())),
            free_bytes: Gpu::get(ordinal).and_then(Gpu::free_bytes),
        };
        Self {
            driver: Driver::get().and_then(Driver::version),
            cards: (0..card_count().unwrap_or(0)).map(card).collect(),
            cache: Cache::from_environment().folder().map(PathBuf::from),
        }
    }
}
