//! Prints the driver, the cards, NVRTC and the kernel cache, tests each device, and says how to get what is missing.

use std::process::ExitCode;

use offload::{Card, Device, Installation, Result, devices, offload, on};

fn main() -> ExitCode {
    let installation = Installation::inspect();
    show("driver", installation.driver.map(|version| format!("supports CUDA {version}")));
    for (ordinal, card) in installation.cards.into_iter().enumerate() {
        show_card(ordinal, card);
    }
    let cache = installation.cache.map(|folder| folder.display().to_string());
    show("cache", Ok(cache.unwrap_or("none; set OFFLOAD_CACHE to a folder".into())));
    let default = Device::try_current();
    let mut healthy = default.is_ok();
    show("default", default.map(|device| device.to_string()));

    for device in devices() {
        let passed = device.check().map(|()| on(device, self_test));
        healthy &= passed == Ok(true);
        let verdict = |passed| if passed { "passed" } else { "WRONG ANSWER; the hardware may be defective" };
        show("self-test", passed.map(|passed| format!("{device}: {}", verdict(passed))));
    }
    if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn show(label: &str, value: Result<String>) {
    println!("{label:<10} {}", value.unwrap_or_else(|error| format!("unavailable: {error}")));
}

fn show_card(ordinal: usize, card: Card) {
    let description = card.properties.map(|properties| {
        let (major, minor) = properties.compute_capability;
        let free = card.free_bytes.map_or(String::new(), |bytes| format!(", {} MiB free", bytes >> 20));
        let (name, count, memory) = (properties.name, properties.multiprocessors, properties.memory_bytes >> 20);
        format!("{name}, sm_{major}{minor}, {count} multiprocessors, {memory} MiB{free}")
    });
    show(&format!("cuda:{ordinal}"), description);
    show("  NVRTC", card.nvrtc.map(|(version, file)| format!("{version}, {}", file.display())));
}

/// Sends 4 MiB to the current device, scrambles and sums it there, and compares both results with the host's.
#[offload]
fn self_test() -> bool {
    let input: Vec<u32> = (0..1 << 20).collect();
    let (mut output, mut total) = (vec![0u32; input.len()], 0u64);
    #[offload(reduce(+: total))]
    for i in 0..input.len() {
        output[i] = scramble(input[i]);
        total += u64::from(output[i]);
    }
    let expected = || input.iter().map(|&word| scramble(word));
    output.into_iter().eq(expected()) && total == expected().map(u64::from).sum::<u64>()
}

#[offload(routine)]
fn scramble(word: u32) -> u32 {
    word.wrapping_mul(2_654_435_761).rotate_left(13) ^ word
}
