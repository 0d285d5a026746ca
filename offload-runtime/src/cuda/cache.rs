//! The disk cache. It is only ever a shortcut: whatever goes wrong is a miss.
//!
//! An entry is a checksum, the whole key, and the value, so neither damage nor a collision of names can serve the
//! wrong value. It appears by an atomic rename. Entries are spread over shards that are bounded one by one, so that
//! a write never lists the whole cache.

use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, process};

const SHARDS: u64 = 64;
const SHARD_BYTES: u64 = 8 << 20;
const PREFIX: &str = "offload-";

pub(super) struct Cache {
    folder: Option<PathBuf>,
    shard_bytes: u64,
}

pub(super) fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

impl Cache {
    pub(super) fn from_environment() -> Self {
        let from = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || {
            from("XDG_CACHE_HOME").or_else(|| from("LOCALAPPDATA")).or_else(|| Some(env::home_dir()?.join(".cache")))
        };
        Self { folder: from("OFFLOAD_CACHE").or_else(|| Some(users()?.join("offload"))), shard_bytes: SHARD_BYTES }
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    fn file(&self, key: &str) -> Option<PathBuf> {
        let hash = digest(key.as_bytes());
        Some(self.folder()?.join(format!("{:02x}", hash % SHARDS)).join(format!("{PREFIX}{hash:016x}")))
    }

    pub(super) fn read(&self, key: &str) -> Option<Vec<u8>> {
        let mut file = File::open(self.file(key)?).ok()?;
        file.metadata().ok().filter(is_private)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (checksum, body) = entry.split_first_chunk()?;
        let value = body.strip_prefix(&key.len().to_le_bytes())?.strip_prefix(key.as_bytes())?;
        (u64::from_le_bytes(*checksum) == digest(body)).then(|| value.to_vec())
    }

    pub(super) fn write(&self, key: &str, value: &[u8]) {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let Some(file) = self.file(key) else { return };
        let shard = file.parent().expect("an entry is in a shard");
        let draft = file.with_extension(format!("{}-{}", process::id(), WRITES.fetch_add(1, Ordering::Relaxed)));
        let body = [&key.len().to_le_bytes(), key.as_bytes(), value].concat();
        let entry = [&digest(&body).to_le_bytes(), &body[..]].concat();
        evict(shard, self.shard_bytes.saturating_sub(entry.len() as u64));
        let written = create_private(shard, &draft).and_then(|mut draft| draft.write_all(&entry));
        if written.and_then(|()| fs::rename(&draft, &file)).is_err() {
            let _ = fs::remove_file(draft);
        }
    }
}

/// Removes the entries that were used longest ago, until the rest take no more than `bytes`.
fn evict(shard: &Path, bytes: u64) {
    let listing = fs::read_dir(shard).into_iter().flatten().flatten();
    let ours = listing.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let mut entries: Vec<_> = ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.accessed().ok().max(metadata.modified().ok())));
    let mut kept = 0;
    for (metadata, file) in entries {
        kept += metadata.len();
        if kept > bytes {
            let _ = fs::remove_file(file);
        }
    }
}

fn create_private(folder: &Path, file: &Path) -> io::Result<File> {
    let (mut folders, mut options) = (DirBuilder::new(), File::options());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        options.mode(0o600);
    }
    folders.recursive(true).create(folder)?;
    options.write(true).create_new(true).open(file)
}

/// An entry is code that we will run, so nobody else may have been able to write it.
#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no preconditions.
    metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch(name: &str) -> Cache {
        Cache { folder: Some(env::temp_dir().join(format!("offload-{}-{name}", process::id()))), shard_bytes: 2500 }
    }

    #[test]
    fn an_entry_under_the_wrong_name_is_a_miss() {
        let cache = scratch("collision");
        cache.write("one", b"1");
        cache.write("two", b"2");
        fs::rename(cache.file("one").unwrap(), cache.file("two").unwrap()).unwrap();
        assert_eq!(cache.read("two"), None);
        fs::remove_dir_all(cache.folder.unwrap()).unwrap();
    }

    #[test]
    fn a_full_cache_drops_old_entries_and_nothing_else() {
        let cache = scratch("bounded");
        cache.write("0", &[0; 1000]);
        let stranger = cache.file("0").unwrap().with_file_name("notes.txt");
        fs::write(&stranger, [0; 5000]).unwrap();
        let keys: Vec<_> = (0..600).map(|key| key.to_string()).collect();
        for key in &keys {
            cache.write(key, &[7; 1000]);
            assert_eq!(cache.read(key), Some(vec![7; 1000]));
        }
        assert_eq!(keys.iter().filter_map(|key| cache.read(key)).count(), 2 * SHARDS as usize);
        assert!(stranger.exists());
        fs::remove_dir_all(cache.folder.unwrap()).unwrap();
    }
}
