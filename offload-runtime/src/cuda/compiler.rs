//! From CUDA C to a CUBIN, through the disk cache.
//!
//! A kernel's key has NVRTC's version in it, yet a hit must not load NVRTC. So the cache also remembers which NVRTC
//! the search found, under a key made of everything that steers the search.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use super::cache::{Cache, digest};
use super::driver::Driver;
use super::nvrtc::{self, Nvrtc};
use super::{Properties, Version, library};
use crate::error::{Error, Result};
use crate::stats;

/// Builds kernels for one card.
pub(super) struct Compiler {
    card: Properties,
    driver: Version,
    cache: Cache,
    search_key: String,
    remembered: Option<(Version, PathBuf)>,
    nvrtc: OnceLock<Result<Nvrtc>>,
}

impl Compiler {
    /// Fails if there is no NVRTC for this card and driver.
    pub(super) fn new(card: &Properties) -> Result<Self> {
        let (driver, cache) = (Driver::get()?.version()?, Cache::from_environment());
        let search_key = search_key(driver, card);
        let remembered = cache.read(&search_key).and_then(|note| {
            let note = String::from_utf8(note).ok()?;
            let [major, minor, path, stamp] = note.split('\n').collect::<Vec<_>>()[..] else { return None };
            let version = Version { major: major.parse().ok()?, minor: minor.parse().ok()? };
            (file_stamp(path.as_ref())? == stamp).then(|| (version, path.into()))
        });
        let compiler = Self { card: card.clone(), driver, cache, search_key, remembered, nvrtc: OnceLock::new() };
        compiler.identity()?;
        Ok(compiler)
    }

    /// The version and file of the NVRTC that builds our kernels, without loading it if that can be helped.
    pub(super) fn identity(&self) -> Result<(Version, &Path)> {
        match &self.remembered {
            Some((version, path)) if self.nvrtc.get().is_none() => Ok((*version, path)),
            _ => self.nvrtc().map(|nvrtc| (nvrtc.version, &*nvrtc.path)),
        }
    }

    fn nvrtc(&self) -> Result<&Nvrtc> {
        let load = || {
            let nvrtc = Nvrtc::find(self.driver, &self.card)?;
            if let Some(stamp) = file_stamp(&nvrtc.path) {
                let Version { major, minor } = nvrtc.version;
                let note = format!("{major}\n{minor}\n{}\n{stamp}", nvrtc.path.display());
                self.cache.write(&self.search_key, note.as_bytes());
            }
            Ok(nvrtc)
        };
        self.nvrtc.get_or_init(load).as_ref().map_err(Error::clone)
    }

    /// Gives the CUBIN of `source` to `load`. A cached one that `load` refuses is compiled afresh.
    pub(super) fn build<T>(
        &self,
        source: &str,
        name: &str,
        fast_math: bool,
        load: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        dump(source, name);
        let key = || {
            let (version, path) = self.identity()?;
            // NVRTC reports no patch level; the file tells such releases apart.
            let (stamp, options) = (file_stamp(path), options(version, &self.card, source, fast_math));
            Ok(format!("NVRTC {version} {stamp:?}\n{options:?}\n{name}\n{source}"))
        };
        if let Some(Ok(loaded)) = self.cache.read(&key()?).map(|cubin| load(&cubin)) {
            return Ok(loaded);
        }
        let nvrtc = self.nvrtc()?;
        let cubin = nvrtc.compile(source, name, &options(nvrtc.version, &self.card, source, fast_math))?;
        stats::record(|stats| stats.compiles += 1);
        self.cache.write(&key()?, &cubin);
        load(&cubin)
    }
}

fn options(version: Version, card: &Properties, source: &str, fast_math: bool) -> Vec<String> {
    let mut options = vec!["--std=c++17", "--generate-line-info"];
    // Not `--use_fast_math`: that also flushes subnormals, and gives NaN for any power of a negative number.
    options.push(if fast_math { "--fmad=true" } else { "--fmad=false" });
    if source.contains("__int128") {
        options.push("--device-int128");
    }
    if version >= (Version { major: 12, minor: 9 }) {
        // Both shorten a compile. `--Ofast-compile` would too, but by leaving out optimisations.
        options.extend(["--minimal", "--no-cache"]);
    }
    let architecture = format!("--gpu-architecture=sm_{}", nvrtc::architecture(card));
    options.into_iter().map(String::from).chain([architecture]).collect()
}

/// Changes whenever the search for NVRTC might end differently.
fn search_key(driver: Version, card: &Properties) -> String {
    let loader_path = env::var_os(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" }).unwrap_or_default();
    let names = nvrtc::file_names();
    let folders = env::split_paths(&loader_path).chain(library::folders());
    let candidates = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let mut key = format!("NVRTC for CUDA {driver} on sm_{}", nvrtc::architecture(card));
    for file in candidates.chain(["/etc/ld.so.cache".into()]) {
        if let Some(stamp) = file_stamp(&file) {
            let _ = write!(key, "\n{} {stamp}", file.display());
        }
    }
    key
}

fn file_stamp(file: &Path) -> Option<String> {
    let metadata = fs::metadata(file).ok()?;
    Some(format!(
        "{} {}",
        metadata.len(),
        metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos()
    ))
}

/// Writes the source into the folder `OFFLOAD_DUMP`, if that is set.
fn dump(source: &str, name: &str) {
    let Some(folder) = env::var_os("OFFLOAD_DUMP").filter(|folder| !folder.is_empty()) else { return };
    let file = Path::new(&folder).join(format!("{name}-{:08x}.cu", digest(source.as_bytes()) as u32));
    if let Err(error) = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, source)) {
        eprintln!("offload: OFFLOAD_DUMP: cannot write {}: {error}", file.display());
    }
}
