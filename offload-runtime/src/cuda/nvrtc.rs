//! Finding, loading and calling NVRTC.
//!
//! cudarc takes the newest NVRTC on the loader's path. We need the newest that suits the driver and the card.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;

use libloading::Library;

use super::library::{self, call};
use super::{Properties, Version};
use crate::error::{Error, Result};

const MAJOR_VERSIONS: [u32; 2] = [13, 12];
const INVALID_OPTION: c_int = 5;
/// NVRTC recurses over the source, and the calling thread's stack may be small.
const STACK_BYTES: usize = 64 << 20;

type Program = *mut c_void;
type Strings = *const *const c_char;

pub(super) struct Nvrtc {
    library: Library,
    /// NVRTC 13 opens this by name, and finds it only if it is on the loader's path or already loaded.
    _builtins: Option<Library>,
    pub version: Version,
    pub path: PathBuf,
}

pub(super) fn file_names() -> Vec<String> {
    if cfg!(windows) {
        return MAJOR_VERSIONS.map(|major| format!("nvrtc64_{major}0_0.dll")).into();
    }
    ["libnvrtc.so".into()].into_iter().chain(MAJOR_VERSIONS.map(|major| format!("libnvrtc.so.{major}"))).collect()
}

fn how_to_install(major: u32) -> String {
    let wheel = if major == 12 { "nvidia-cuda-nvrtc-cu12".into() } else { format!("'nvidia-cuda-nvrtc=={major}.*'") };
    format!(
        "NVRTC {major} comes with the CUDA toolkit, with `conda install -c conda-forge cuda-nvrtc={major}`, or with \
         `pip install {wheel}` in an active virtual environment; anywhere else, add its folder to LD_LIBRARY_PATH"
    )
}

impl Nvrtc {
    /// The first NVRTC whose output this driver can load on this card.
    pub(super) fn find(driver: Version, card: &Properties) -> Result<Self> {
        let mut refusal = None;
        for nvrtc in library::candidates(&file_names()).filter_map(|file| Self::open(&file)) {
            match nvrtc.check(driver, card) {
                Ok(()) => return Ok(nvrtc),
                Err(error) => refusal = refusal.or(Some(error)),
            }
            // Unloading a library that has run is not known to be safe.
            std::mem::forget(nvrtc);
        }
        Err(refusal.unwrap_or_else(|| {
            let remedy = how_to_install(driver.major.min(MAJOR_VERSIONS[0]));
            Error::new(format!("NVRTC, the library that compiles kernels, was not found. {remedy}"))
        }))
    }

    fn open(file: &Path) -> Option<Self> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: NVIDIA's libraries run only their own initialisers, and the signature is that of nvrtc.h.
        unsafe {
            let library = Library::new(file).ok()?;
            call!(library, nvrtcVersion(&mut major => *mut c_int, &mut minor => *mut c_int)).ok()?;
            let version = Version { major: major as u32, minor: minor as u32 };
            let path = location(&library).unwrap_or_else(|| file.into());
            let builtins = Library::new(path.with_file_name(format!("libnvrtc-builtins.so.{version}"))).ok();
            Some(Self { library, _builtins: builtins, version, path })
        }
    }

    fn check(&self, driver: Version, card: &Properties) -> Result<()> {
        let (version, path) = (self.version, self.path.display());
        if version.major > driver.major || version.major < 12 {
            let age = if version.major > driver.major { "too new" } else { "too old" };
            return Err(Error::new(format!(
                "NVRTC {version} ({path}) is {age} for the NVIDIA driver, which supports CUDA {driver}. {}",
                how_to_install(driver.major)
            )));
        }
        let wanted = architecture(card) as c_int;
        match self.architectures() {
            Some(known) if !known.contains(&wanted) => {
                let newer = known.iter().all(|&architecture| architecture > wanted);
                let remedy = how_to_install(if newer { 12 } else { driver.major });
                Err(Error::new(format!(
                    "NVRTC {version} ({path}) does not know the {} (sm_{wanted}), which needs {} one. {remedy}",
                    card.name,
                    if newer { "an older" } else { "a newer" }
                )))
            }
            _ => Ok(()),
        }
    }

    fn architectures(&self) -> Option<Vec<c_int>> {
        let mut count = 0;
        // SAFETY: the signatures are those of nvrtc.h, and the list has the length that NVRTC asked for.
        unsafe {
            call!(self.library, nvrtcGetNumSupportedArchs(&mut count => *mut c_int)).ok()?;
            let mut known = vec![0; count as usize];
            call!(self.library, nvrtcGetSupportedArchs(known.as_mut_ptr() => *mut c_int)).ok()?;
            Some(known)
        }
    }

    /// Compiles `source` to a CUBIN.
    pub(super) fn compile(&self, source: &str, name: &str, options: &[String]) -> Result<Vec<u8>> {
        std::thread::scope(|scope| {
            let compile = || self.compile_here(source, name, options);
            match std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, compile) {
                Ok(thread) => thread.join().expect("compiling does not panic"),
                Err(_) => compile(),
            }
        })
    }

    fn compile_here(&self, source: &str, name: &str, options: &[String]) -> Result<Vec<u8>> {
        let c_string = |text: &str| CString::new(text).map_err(|_| Error::new("a kernel contains a zero byte"));
        let (text, file) = (c_string(source)?, c_string(&format!("{name}.cu"))?);
        let flags = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let flags: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let (library, mut program, mut size) = (&self.library, ptr::null_mut(), 0);
        // SAFETY: the signatures are those of nvrtc.h, the strings outlive the program, and each output has the
        // size that NVRTC asked for.
        let (status, output) = unsafe {
            let created = call!(library, nvrtcCreateProgram(
                &mut program => *mut Program, text.as_ptr() => *const c_char, file.as_ptr() => *const c_char,
                0 => c_int, ptr::null() => Strings, ptr::null() => Strings
            ))?;
            if created != 0 {
                return Err(Error::new(format!("nvrtcCreateProgram failed with NVRTC error {created}")));
            }
            let count = flags.len() as c_int;
            let status =
                call!(library, nvrtcCompileProgram(program => Program, count => c_int, flags.as_ptr() => Strings))?;
            let mut output;
            if status == 0 {
                call!(library, nvrtcGetCUBINSize(program => Program, &mut size => *mut usize))?;
                output = vec![0u8; size];
                call!(library, nvrtcGetCUBIN(program => Program, output.as_mut_ptr() => *mut u8))?;
            } else {
                call!(library, nvrtcGetProgramLogSize(program => Program, &mut size => *mut usize))?;
                output = vec![0u8; size + 1];
                call!(library, nvrtcGetProgramLog(program => Program, output.as_mut_ptr() => *mut u8))?;
            }
            call!(library, nvrtcDestroyProgram(&mut program => *mut Program))?;
            (status, output)
        };
        if status == 0 && !output.is_empty() {
            return Ok(output);
        }
        let log = CStr::from_bytes_until_nul(&output).unwrap_or_default().to_string_lossy();
        let (version, options, log) = (self.version, options.join(" "), log.trim_end());
        Err(Error::new(if status == INVALID_OPTION {
            format!("NVRTC {version} does not know this card or an option ({options}); install another version\n{log}")
        } else {
            format!(
                "NVRTC {version} rejected the kernel `{name}`. This is a bug in offload, not in your loop; please \
                 report it with this text.\n--- log\n{log}\n--- options\n{options}\n--- source\n{source}"
            )
        }))
    }
}

/// The number in `sm_90`.
pub(super) fn architecture(card: &Properties) -> u32 {
    card.compute_capability.0 * 10 + card.compute_capability.1
}

/// The file that the loader chose.
#[cfg(unix)]
fn location(library: &Library) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: the symbol is only used as an address, and on success `dladdr` gives a C string.
    unsafe {
        let symbol = library.get::<*const c_void>("nvrtcVersion").ok()?;
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(*symbol, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| std::ffi::OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

#[cfg(not(unix))]
fn location(_: &Library) -> Option<PathBuf> {
    None
}
