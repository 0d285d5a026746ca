//! Finding NVIDIA's libraries: on the loader's path, and where the toolkit, pip and conda put them.

use std::path::PathBuf;
use std::{env, fs};

/// Calls the function of this name and these parameter types in a library, and gives the status that it returns.
macro_rules! call {
    ($library:expr, $name:ident($($arguments:tt)*)) => {
        call!($library, [stringify!($name)]($($arguments)*))
    };
    ($library:expr, [$name:expr]($($argument:expr => $type:ty),*)) => {
        $library
            .get::<unsafe extern "C" fn($($type),*) -> std::ffi::c_int>($name)
            .map(|function| function($($argument),*))
            .map_err(|_| $crate::Error::new(format!("a CUDA library is too old: it has no {}", $name)))
    };
}
pub(super) use call;

/// The folders to search after the loader's own.
pub(super) fn folders() -> Vec<PathBuf> {
    let from = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let mut folders = Vec::new();
    for toolkit in [from("CUDA_HOME"), from("CUDA_PATH"), Some("/usr/local/cuda".into())].into_iter().flatten() {
        folders.push(toolkit.join(if cfg!(windows) { "bin" } else { "lib64" }));
    }
    for lib in [from("VIRTUAL_ENV"), from("CONDA_PREFIX")].into_iter().flatten().map(|prefix| prefix.join("lib")) {
        let entries = fs::read_dir(&lib).into_iter().flatten().flatten();
        for python in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("python3")) {
            let wheels = python.path().join("site-packages/nvidia");
            folders.extend(["cu13", "cuda_nvrtc", "cufft", "cublas"].map(|wheel| wheels.join(wheel).join("lib")));
        }
        folders.push(lib);
    }
    folders
}

/// What to try opening, in order, for a library with one of these file names.
pub(super) fn candidates(names: &[String]) -> impl Iterator<Item = PathBuf> {
    [PathBuf::new()].into_iter().chain(folders()).flat_map(|folder| names.iter().map(move |name| folder.join(name)))
}

#[cfg(any(feature = "fft", feature = "blas"))]
pub(super) use numerical::Numerical;

#[cfg(any(feature = "fft", feature = "blas"))]
mod numerical {
    use std::ffi::c_int;
    use std::sync::OnceLock;

    use libloading::Library;

    use crate::cuda::Gpu;
    use crate::error::{Error, Result};

    /// cuFFT or cuBLAS, opened at its first use.
    pub(in crate::cuda) struct Numerical {
        pub name: &'static str,
        /// The number in its file name under CUDA 13; it is one less under CUDA 12.
        pub version: u32,
        /// The status that means that memory ran out.
        pub out_of_memory: c_int,
        pub library: OnceLock<Option<Library>>,
    }

    impl Numerical {
        /// The library, with the card's context current.
        pub fn open(&self, gpu: &Gpu) -> Result<&Library> {
            let driver = gpu.bind()?;
            let stem = || self.name.to_lowercase();
            let open = || {
                let newest = if driver.version().ok()?.major >= 13 { self.version } else { self.version - 1 };
                let file =
                    |n| if cfg!(windows) { format!("{}64_{n}.dll", stem()) } else { format!("lib{}.so.{n}", stem()) };
                let names: Vec<_> = (self.version - 1..=newest).rev().map(file).collect();
                // SAFETY: NVIDIA's libraries run only their own initialisers.
                super::candidates(&names).find_map(|file| unsafe { Library::new(file) }.ok())
            };
            self.library.get_or_init(open).as_ref().ok_or_else(|| {
                Error::new(format!(
                    "no {} that suits the NVIDIA driver was found. It comes with the CUDA toolkit, with `conda install \
                     -c conda-forge lib{1}`, or with `pip install nvidia-{1}` (`nvidia-{1}-cu12` for a CUDA 12 driver)",
                    self.name,
                    stem()
                ))
            })
        }

        /// Turns the status of a call into an error that says what the library was `doing`.
        pub fn check(&self, gpu: &Gpu, doing: &str, status: Result<c_int>) -> Result<()> {
            match status? {
                0 => Ok(()),
                status if status == self.out_of_memory => Err(Error::out_of_memory(format!(
                    "out of memory on cuda:{}: {} was {doing}",
                    gpu.ordinal(),
                    self.name
                ))),
                // A lost context is the better explanation, if there is one.
                status => {
                    gpu.synchronize().and(Err(Error::new(format!("{} failed with status {status} {doing}", self.name))))
                }
            }
        }
    }
}
