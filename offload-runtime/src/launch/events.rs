//! The failures and prints that a kernel records, which the host formats.

use super::instance::Compiled;
use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::Result;
use offload_compiler::cuda::PRINT_HEADER;
use offload_compiler::ir::{Message, Text};
use offload_compiler::ty::Ty;

/// The room for one launch's print records.
const PRINT_BYTES: usize = 16 << 20;

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[8 * at..][..8].try_into().expect("eight bytes"))
}

/// Where an event stands in the serial order.
fn key(bytes: &[u8]) -> [u64; 4] {
    std::array::from_fn(|at| word(bytes, at))
}

fn format(message: &Message, mut bytes: &[u8]) -> String {
    let args: Vec<&[u8]> =
        message.args.iter().map(|ty| bytes.split_off(..ty.size().max(1)).unwrap_or_default()).collect();
    match &message.text {
        Text::Formatted(formatter) => formatter(&args),
        Text::Plain(text) => {
            let numbers = message.args.iter().zip(args).filter_map(|(ty, bytes)| Some(Ty::prim(ty)?.read(bytes)));
            numbers.fold(text.clone(), |text, number| text.replacen("{}", &number.to_string(), 1))
        }
    }
}

pub(super) struct Failure {
    compiled: &'static Compiled,
    record: Vec<u8>,
}

impl Failure {
    /// # Safety
    /// `record` is empty, or was written by `rt::record_failure` with the address of a [`Compiled`] as its site.
    pub unsafe fn read(record: Vec<u8>) -> Option<Self> {
        if word(&record, 0) == 0 {
            return None;
        }
        // SAFETY: the caller's, and a `Compiled` is never freed.
        let compiled = unsafe { &*std::ptr::with_exposed_provenance(word(&record, 6) as usize) };
        Some(Self { compiled, record })
    }

    /// The prints of `launch` that the serial loop would have reached come before this.
    pub fn bound(&self, launch: u64) -> Option<[u64; 4]> {
        (word(&self.record, 1) == launch).then(|| key(&self.record[16..]))
    }

    #[cold]
    pub fn raise(self) -> ! {
        let message = &self.compiled.code.messages[word(&self.record, 7) as usize];
        panic!(
            "{} (at {})",
            format(message, &self.record[64..]),
            self.compiled.instance.plan.program().locate(message.at)
        )
    }
}

pub(super) fn print_buffer(gpu: &'static Gpu) -> Result<DeviceBuffer> {
    let (buffer, header) = (gpu.alloc(16 + PRINT_BYTES, "the output of `println!`")?, [0, PRINT_BYTES as u64]);
    // SAFETY: both sides have 16 bytes.
    unsafe { gpu.upload(buffer.address(), header.as_ptr().cast(), 16) }?;
    Ok(buffer)
}

/// What a launch printed.
pub(super) struct Prints {
    compiled: &'static Compiled,
    records: Vec<u8>,
    dropped: usize,
}

impl Prints {
    pub fn fetch(compiled: &'static Compiled, buffer: &DeviceBuffer) -> Result<Self> {
        let (size, mut asked) = (compiled.code.print_size, 0usize);
        // SAFETY: the buffer begins with that count.
        unsafe { buffer.gpu().download((&raw mut asked).cast(), buffer.address(), 8) }?;
        let mut records = vec![0; asked.min(PRINT_BYTES) / size * size];
        // SAFETY: the buffer holds that many bytes after its header.
        unsafe { buffer.gpu().download(records.as_mut_ptr(), buffer.address() + 16, records.len()) }?;
        Ok(Self { compiled, dropped: (asked - records.len()) / size, records })
    }

    /// Prints in iteration order, up to the key `last`.
    pub fn write(self, last: [u64; 4]) {
        let mut records: Vec<_> =
            self.records.chunks_exact(self.compiled.code.print_size).filter(|record| key(record) <= last).collect();
        // The sort is stable, and one thread's records are in its own order.
        records.sort_by_key(|record| key(record));
        for record in records {
            let (message, to_stderr) = (word(record, 4) as u32, word(record, 4) >> 32 != 0);
            crate::host::print(
                to_stderr,
                format_args!("{}", format(&self.compiled.code.messages[message as usize], &record[PRINT_HEADER..])),
            );
        }
        if self.dropped > 0 {
            let program = self.compiled.instance.plan.program();
            eprintln!(
                "offload: {}: {} prints were dropped, as one launch has room for {} MiB of them",
                program.locate(program.at),
                self.dropped,
                PRINT_BYTES >> 20
            );
        }
    }
}
