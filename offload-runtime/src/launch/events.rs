//! The failures and prints that a kernel records, which the host formats.

use super::Launch;
use super::instance::Compiled;
use crate::cuda::{DeviceBuffer, Gpu};
use crate::error::{OrRaise, Result};
use offload_compiler::cuda::PRINT_HEADER;
use offload_compiler::ir::{Message, Quote, Text};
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

pub(super) fn quotes_captures(message: &Message) -> bool {
    matches!(&message.text, Text::Formatted(_, quotes) if quotes.iter().any(|it| matches!(it.1, Quote::Capture(_))))
}

/// `launch` is the one that recorded `bytes`. It waits for a message with its strings, but another thread may see that first.
fn format(message: &Message, mut bytes: &[u8], launch: Option<Launch>) -> String {
    let mut args: Vec<&[u8]> =
        message.args.iter().map(|ty| bytes.split_off(..ty.size().max(1)).unwrap_or_default()).collect();
    match &message.text {
        Text::Formatted(formatter, quotes) => {
            for (at, quote) in quotes {
                let text = match (quote, launch) {
                    (Quote::Constant(text), _) => &text[..],
                    (Quote::Capture(capture), Some(launch)) => {
                        let buffer = launch.buffer(*capture);
                        // SAFETY: the launch borrows this string, whose bytes are only read.
                        unsafe { std::slice::from_raw_parts(buffer.value(false).or_raise(), buffer.len()) }
                    }
                    (Quote::Capture(_), None) => b"..",
                };
                args.insert(*at, text);
            }
            formatter(&args)
        }
        Text::Plain(text) => {
            let numbers = message.args.iter().zip(args).filter_map(|(ty, bytes)| Some(Ty::prim(ty)?.read(bytes)));
            numbers.fold(text.clone(), |text, number| text.replacen("{}", &number.to_string(), 1))
        }
    }
}

pub(super) struct Failure {
    compiled: &'static Compiled,
    record: Vec<u8>,
    text: Option<String>,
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
        Some(Self { compiled, record, text: None })
    }

    /// The prints of `launch` that the serial loop would have reached come before this.
    pub fn bound(&self, launch: u64) -> Option<[u64; 4]> {
        (word(&self.record, 1) == launch).then(|| key(&self.record[16..]))
    }

    fn message(&self) -> &'static Message {
        &self.compiled.code.messages[word(&self.record, 7) as usize]
    }

    /// Formats it while `launch`, which failed, still borrows its strings.
    #[cold]
    pub fn word_for(&mut self, launch: Launch) {
        self.text = Some(format(self.message(), &self.record[64..], Some(launch)));
    }

    #[cold]
    pub fn raise(self) -> ! {
        let message = self.message();
        let text = self.text.unwrap_or_else(|| format(message, &self.record[64..], None));
        panic!("{text} (at {})", self.compiled.instance.plan.program().locate(message.at))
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
    pub fn write(self, launch: Launch, last: [u64; 4]) {
        let mut records: Vec<_> =
            self.records.chunks_exact(self.compiled.code.print_size).filter(|record| key(record) <= last).collect();
        // The sort is stable, and one thread's records are in its own order.
        records.sort_by_key(|record| key(record));
        for record in records {
            let (message, to_stderr) = (word(record, 4) as u32, word(record, 4) >> 32 != 0);
            crate::host::print(
                to_stderr,
                format_args!(
                    "{}",
                    format(&self.compiled.code.messages[message as usize], &record[PRINT_HEADER..], Some(launch))
                ),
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
