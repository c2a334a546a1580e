//! Git's index, as a record of the content ids of files that nobody has touched.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use git2::{Index, IndexEntry, IndexTime};

/// The entries of the index, sorted by path.
pub(super) struct StatCache {
    entries: Vec<IndexEntry>,
    written: Duration,
}

impl StatCache {
    /// None if there is no index, or libgit2 cannot read it: a split or a sparse one.
    pub fn read(file: &Path) -> Option<Self> {
        let written = modified(&file.metadata().ok()?)?;
        let entries = Index::open(file).ok()?.iter().collect();
        Some(Self { entries, written })
    }

    pub fn get(&self, path: &str) -> Option<&IndexEntry> {
        self.first_from(path)
            .filter(|entry| entry.path == path.as_bytes())
    }

    pub fn has_folder(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        self.first_from(&prefix)
            .is_some_and(|entry| entry.path.starts_with(prefix.as_bytes()))
    }

    fn first_from(&self, path: &str) -> Option<&IndexEntry> {
        self.entries.get(
            self.entries
                .partition_point(|entry| &entry.path[..] < path.as_bytes()),
        )
    }

    /// Whether the file is as git last saw it. One written in the same tick as the index may have
    /// changed again unseen; git also marks such entries, and unmerged ones, with a size of zero.
    pub fn vouches_for(&self, entry: &IndexEntry, metadata: &Metadata) -> bool {
        let recorded = duration(entry.mtime);
        entry.file_size != 0
            && u64::from(entry.file_size) == metadata.len()
            && modified(metadata) == Some(recorded)
            && recorded < self.written
            && has_same_inode(entry, metadata)
    }
}

/// Catches a file that was replaced by another with the same size and time, as `cp -p` may do.
#[cfg(unix)]
fn has_same_inode(entry: &IndexEntry, metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    entry.ino == metadata.ino() as u32
        && i64::from(entry.ctime.seconds()) == metadata.ctime()
        && i64::from(entry.ctime.nanoseconds()) == metadata.ctime_nsec()
}

#[cfg(not(unix))]
fn has_same_inode(_: &IndexEntry, _: &Metadata) -> bool {
    true
}

/// Whether a sparse checkout leaves the file out.
pub(super) fn is_skipped(entry: &IndexEntry) -> bool {
    git2::IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
}

fn modified(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

fn duration(time: IndexTime) -> Duration {
    Duration::new(time.seconds().cast_unsigned().into(), time.nanoseconds())
}
