//! The working directory as a tree: what `git add --all` would commit.
//!
//! The index only spares hashing the files whose size and times it has on record.

use std::fs::{self, DirEntry, File, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use git2::{AttrCheckFlags, AttrValue, Index, IndexEntry, IndexTime, ObjectType, Oid};
use unicode_normalization::UnicodeNormalization;

use super::sparse::Sparse;
use super::tree::{ContentId, Entry, Kind, MAX_FILE_BYTES, Tree};
use super::{Error, Repo};
use crate::path::RepoPath;

impl Repo {
    /// The files on disk: tracked ones, and untracked ones that are not ignored.
    pub fn working_tree(&self) -> Result<Tree, Error> {
        self.working_tree_over(&self.tree_or_empty(self.head()?)?)
    }

    /// The same, for a caller that has listed `HEAD` already.
    pub(super) fn working_tree_over(&self, head: &Tree) -> Result<Tree, Error> {
        let index = StatCache::read(&self.git().path().join("index"));
        if index.is_none() {
            // libgit2 looks for attributes in the index too, and would fail as we did.
            self.git().set_index(&mut Index::new()?)?;
        }
        let config = self.git().config()?;
        let is_on = |key| config.get_bool(key).unwrap_or(false);
        let mut walk = Walk {
            repo: self,
            head,
            index: index.as_ref(),
            autocrlf: is_on("core.autocrlf")
                || config
                    .get_string("core.autocrlf")
                    .is_ok_and(|value| value == "input"),
            precompose: cfg!(target_os = "macos") && is_on("core.precomposeunicode"),
            entries: Vec::new(),
            folders: vec![String::new()],
        };
        while let Some(folder) = walk.folders.pop() {
            walk.list(&folder)?;
        }
        let mut entries = walk.entries;
        if is_on("core.sparsecheckout") {
            let sparse = Sparse::read(self.git().path(), is_on("core.sparsecheckoutcone"));
            let left_out = |path: &RepoPath| match &index {
                Some(index) => index.get(path.as_str()).is_some_and(is_skipped),
                None => sparse.may_leave_out(path),
            };
            // Where a file is on disk all the same, that entry comes first and is kept.
            entries.extend(
                head.entries()
                    .iter()
                    .filter(|entry| left_out(&entry.path))
                    .cloned(),
            );
        }
        Ok(Tree::new(Some(self.clone()), entries))
    }
}

/// What git does to a file's line ends when it stores it.
#[derive(Clone, Copy, Debug)]
pub(super) enum LineEnds {
    Kept,
    Normalised,
}

impl LineEnds {
    pub fn apply(self, bytes: Vec<u8>) -> Vec<u8> {
        match self {
            Self::Kept => bytes,
            Self::Normalised => (0..bytes.len())
                .filter(|&at| !bytes[at..].starts_with(b"\r\n"))
                .map(|at| bytes[at])
                .collect(),
        }
    }
}

/// Reads a file that a walk has found.
pub(super) fn read(root: &Path, path: &RepoPath) -> Result<Vec<u8>, Error> {
    let place = path.on_disk(root);
    if place.is_symlink() {
        return Err(Error::Symlink(path.clone()));
    }
    let mut bytes = Vec::new();
    File::open(&place)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::io(&place))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::TooLarge(path.clone()));
    }
    Ok(bytes)
}

struct Walk<'a> {
    repo: &'a Repo,
    head: &'a Tree,
    index: Option<&'a StatCache>,
    autocrlf: bool,
    /// macOS may hand out decomposed names, which git composes before it stores them.
    precompose: bool,
    entries: Vec<Entry>,
    folders: Vec<String>,
}

impl Walk<'_> {
    fn list(&mut self, folder: &str) -> Result<(), Error> {
        let place = self.repo.root().join(folder);
        for item in fs::read_dir(&place).map_err(Error::io(&place))? {
            let item = item.map_err(Error::io(&place))?;
            let name = item.file_name();
            if name.eq_ignore_ascii_case(".git") {
                continue;
            }
            let separator = if folder.is_empty() { "" } else { "/" };
            let mut path = [folder, separator, &name.to_string_lossy()].concat();
            if self.precompose {
                path = path.nfc().collect();
            }
            let metadata = item
                .metadata()
                .map_err(|error| Error::io(&item.path())(error))?;
            if name.to_str().is_none() {
                self.misnamed(&path)?;
            } else if metadata.is_dir() {
                self.folder(path, &item)?;
            } else if metadata.is_file() || metadata.is_symlink() {
                self.file(RepoPath::new(&path)?, &metadata)?;
            }
        }
        Ok(())
    }

    fn misnamed(&mut self, path: &str) -> Result<(), Error> {
        if !self.is_ignored(path)? {
            let id = self
                .head
                .entry(path)
                .map_or(ContentId::of(b"")?, |entry| entry.id);
            self.entries
                .push(Entry::new(path.as_bytes(), id, Kind::Misnamed)?);
            self.entries
                .extend_from_slice(self.head.entries_below(path));
        }
        Ok(())
    }

    fn folder(&mut self, path: String, item: &DirEntry) -> Result<(), Error> {
        if let Some(
            entry @ Entry {
                kind: Kind::Submodule,
                ..
            },
        ) = self.head.entry(&path)
        {
            self.entries.push(entry.clone());
            return Ok(());
        }
        let tracked = !self.head.entries_below(&path).is_empty()
            || self.index.is_some_and(|index| index.has_folder(&path));
        if tracked || !(self.is_ignored(&format!("{path}/"))? || item.path().join(".git").exists())
        {
            self.folders.push(path);
        }
        Ok(())
    }

    fn file(&mut self, path: RepoPath, metadata: &Metadata) -> Result<(), Error> {
        let indexed = self.index.and_then(|index| index.get(path.as_str()));
        let (id, kind) = match self.index.zip(indexed) {
            Some((index, entry)) if metadata.is_file() && index.vouches_for(entry, metadata) => (
                ContentId(entry.id),
                Kind::of_mode(entry.mode).unwrap_or(Kind::Blob),
            ),
            None if !self.head.contains(&path) && self.is_ignored(path.as_str())? => return Ok(()),
            _ => self.hash(&path, metadata)?,
        };
        self.entries.push(Entry { path, id, kind });
        Ok(())
    }

    fn hash(&self, path: &RepoPath, metadata: &Metadata) -> Result<(ContentId, Kind), Error> {
        let place = path.on_disk(self.repo.root());
        if metadata.is_symlink() {
            let target = fs::read_link(&place).map_err(Error::io(&place))?;
            return Ok((
                ContentId::of(target.as_os_str().as_encoded_bytes())?,
                Kind::Symlink,
            ));
        }
        if metadata.len() > MAX_FILE_BYTES {
            let id = Oid::hash_file(ObjectType::Blob, &place)?;
            return Ok((ContentId(id), Kind::OnDisk(LineEnds::Kept)));
        }
        let bytes = read(self.repo.root(), path)?;
        let id = ContentId::of(&bytes)?;
        if self.head.content_id(path) == Some(id) || !self.is_normalised(path, &bytes)? {
            return Ok((id, Kind::OnDisk(LineEnds::Kept)));
        }
        let ends = LineEnds::Normalised;
        Ok((ContentId::of(&ends.apply(bytes))?, Kind::OnDisk(ends)))
    }

    /// Whether git would store these bytes with other line ends. See gitattributes(5).
    fn is_normalised(&self, path: &RepoPath, bytes: &[u8]) -> Result<bool, Error> {
        if !bytes.contains(&b'\r') {
            return Ok(false);
        }
        let git = self.repo.git();
        let attribute = |name| {
            git.get_attr(
                Path::new(path.as_str()),
                name,
                AttrCheckFlags::FILE_THEN_INDEX,
            )
            .map(AttrValue::from_string)
        };
        let is_text = !bytes.contains(&0);
        Ok(match (attribute("text")?, attribute("eol")?) {
            (AttrValue::False, _) => false,
            (AttrValue::String("auto"), _) => is_text,
            (AttrValue::True, _) | (_, AttrValue::String(_)) => true,
            _ => self.autocrlf && is_text,
        })
    }

    fn is_ignored(&self, path: &str) -> Result<bool, Error> {
        Ok(self.repo.git().is_path_ignored(path)?)
    }
}

/// The entries of the index, sorted by path.
struct StatCache {
    entries: Vec<IndexEntry>,
    written: Duration,
}

impl StatCache {
    /// None if there is no index, or libgit2 cannot read it: a split or a sparse one.
    fn read(file: &Path) -> Option<Self> {
        let written = modified(&file.metadata().ok()?)?;
        let entries = Index::open(file).ok()?.iter().collect();
        Some(Self { entries, written })
    }

    fn get(&self, path: &str) -> Option<&IndexEntry> {
        self.first_from(path)
            .filter(|entry| entry.path == path.as_bytes())
    }

    fn has_folder(&self, path: &str) -> bool {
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
    fn vouches_for(&self, entry: &IndexEntry, metadata: &Metadata) -> bool {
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

fn is_skipped(entry: &IndexEntry) -> bool {
    git2::IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
}

fn modified(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()
}

fn duration(time: IndexTime) -> Duration {
    Duration::new(time.seconds().cast_unsigned().into(), time.nanoseconds())
}
