//! The integration tests. They run on the default device, and `devices` runs them again on each of the others.

mod array;
#[cfg(feature = "blas")]
mod blas;
mod devices;
mod directives;
mod emulator;
mod examples;
mod faults;
#[cfg(feature = "fft")]
mod fft;
mod methods;
mod ops;
mod ports;
mod report;
mod support;
mod threads;
mod verify;
