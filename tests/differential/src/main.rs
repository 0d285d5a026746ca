//! Writes a crate of random offloaded loops and their plain twins, builds it and runs it. See `README.md`.

mod expressions;
mod generator;
mod indices;
mod loops;
mod nests;
mod sequences;
mod types;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use loops::Case;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: differential [--seed N] [--count N] [--release] [--keep FOLDER] [--library FOLDER]";
const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// The loops in one binary. It bounds rustc's memory.
const BATCH: usize = 250;

struct Options {
    seed: u64,
    count: u64,
    release: bool,
    keep: Option<PathBuf>,
    library: PathBuf,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut arguments = pico_args::Arguments::from_env();
        let options = Self {
            seed: arguments.opt_value_from_str("--seed")?.unwrap_or(0),
            count: arguments.opt_value_from_str("--count")?.unwrap_or(100),
            release: arguments.contains("--release"),
            keep: arguments.opt_value_from_str("--keep")?,
            library: arguments.opt_value_from_str("--library")?.unwrap_or_else(|| REPOSITORY.into()),
        };
        match arguments.finish().first() {
            Some(unknown) => Err(format!("unknown argument {unknown:?}\n{USAGE}").into()),
            None => Ok(options),
        }
    }
}

/// The generated crate.
struct Crate {
    root: PathBuf,
    profile: &'static str,
}

impl Crate {
    fn create(options: &Options) -> Result<Self> {
        let library = options.library.canonicalize().map_err(|why| format!("{}: {why}", options.library.display()))?;
        let target =
            env::var_os("CARGO_TARGET_DIR").map_or_else(|| Path::new(REPOSITORY).join("target"), PathBuf::from);
        let root = std::path::absolute(target.join("differential"))?;
        fs::create_dir_all(root.join("src"))?;
        fs::copy(Path::new(REPOSITORY).join("Cargo.lock"), root.join("Cargo.lock"))?;
        let manifest = include_str!("../harness/manifest.toml").replace("\"LIBRARY\"", &format!("{library:?}"));
        fs::write(root.join("Cargo.toml"), manifest)?;
        Ok(Self { root, profile: if options.release { "unchecked" } else { "checked" } })
    }

    fn binary(&self) -> PathBuf {
        self.root.join("target").join(self.profile).join("loops").with_extension(env::consts::EXE_EXTENSION)
    }

    fn write(&self, cases: &[Case]) -> Result<()> {
        let sources = self.root.join("src");
        fs::remove_dir_all(&sources)?;
        fs::create_dir(&sources)?;
        fs::write(sources.join("main.rs"), include_str!("../harness/main.rs"))?;
        fs::write(sources.join("support.rs"), include_str!("../harness/support.rs"))?;
        let (mut modules, mut list) = (String::new(), String::new());
        for Case { seed, source, twin } in cases {
            let name = format!("seed_{seed}");
            fs::write(sources.join(&name).with_extension("rs"), format!("use crate::support::*;\n{source}\n{twin}"))?;
            modules += &format!("mod {name};\n");
            list += &format!(
                "Case {{ seed: {seed}, source: {source:?}, offloaded: {name}::offloaded, plain: {name}::plain }},\n"
            );
        }
        Ok(fs::write(sources.join("cases.rs"), format!("{modules}static CASES: &[Case] = &[\n{list}];\n"))?)
    }

    /// Builds the binary, after reporting and removing any cases that do not compile.
    fn build(&self, cases: &mut Vec<Case>) -> Result<()> {
        loop {
            self.write(cases)?;
            let built = Command::new(env!("CARGO"))
                .args(["build", "--quiet", "--message-format=short", "--color=never", "--profile", self.profile])
                .args(["--target-dir", "target"])
                .current_dir(&self.root)
                .output()?;
            if built.status.success() {
                return Ok(());
            }
            let (log, before) = (String::from_utf8_lossy(&built.stderr), cases.len());
            cases.retain(|Case { seed, source, .. }| {
                let file = format!("seed_{seed}.rs:");
                let error = log.lines().find(|line| line.contains(&file) && line.contains(": error"));
                error.inspect(|error| println!("DOES NOT COMPILE: seed {seed}: {error}\n{source}")).is_none()
            });
            if cases.len() == before {
                return Err(format!("the crate in {} does not build:\n{log}", self.root.display()).into());
            }
        }
    }

    /// Whether all the twins agree.
    fn run(&self, cases: &[Case]) -> Result<bool> {
        let finished = |status: std::process::ExitStatus| matches!(status.code(), Some(0 | 1));
        let status = Command::new(self.binary()).status()?;
        if !finished(status) {
            println!("the batch ended with {status}, so each loop gets a process of its own");
            for Case { seed, source, .. } in cases {
                let alone = Command::new(self.binary()).arg(seed.to_string()).output()?;
                let output = String::from_utf8_lossy(&[alone.stdout, alone.stderr].concat()).into_owned();
                if !finished(alone.status) {
                    println!("ENDS THE PROCESS: seed {seed}: {}\n{output}{source}", alone.status);
                } else if !alone.status.success() {
                    print!("{output}");
                }
            }
        }
        Ok(status.success())
    }
}

/// Whether every loop compiled and, if it ran, agreed with its twin.
fn test(options: &Options) -> Result<bool> {
    let generated = Crate::create(options)?;
    let end = options.seed.checked_add(options.count).ok_or("the last seed is too large")?;
    let mut passed = true;
    for first in (options.seed..end).step_by(BATCH) {
        let mut cases: Vec<Case> =
            (first..end).take(BATCH).map(|seed| Case::generate(seed, !options.release)).collect();
        let count = cases.len();
        generated.build(&mut cases)?;
        println!("from seed {first}, {}: {} of {count} loops compile", generated.profile, cases.len());
        passed &= cases.len() == count;
        match &options.keep {
            Some(folder) => {
                fs::create_dir_all(folder)?;
                fs::copy(generated.binary(), folder.join(format!("{}-{first}", generated.profile)))?;
            }
            None => passed &= generated.run(&cases)?,
        }
    }
    Ok(passed)
}

fn main() -> ExitCode {
    match Options::parse().and_then(|options| test(&options)) {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
