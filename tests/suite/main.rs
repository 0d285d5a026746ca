//! The integration tests. They run on the default device, and `devices` runs them again on each of the others.

mod devices;
mod emulator;
mod support;
