//! Files in the caches: written whole or not at all, and hashed once.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::{Error, Result, runtime};

const PARTIAL: &str = ".memsieve-partial-";
/// The coarsest clock of a file system. A file that is younger could change again and keep its time.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// Writes a file so that it appears whole or not at all.
pub(crate) fn write_whole(path: &Path, fill: impl FnOnce(&mut NamedTempFile) -> Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(Error::file(folder))?;
    remove_abandoned(folder);
    // With ordinary permissions, so that a cache filled by one user can be read by another.
    let create = |path: &Path| File::create_new(path);
    let mut file =
        tempfile::Builder::new().prefix(PARTIAL).make_in(folder, create).map_err(Error::file(folder))?;
    _ = file.as_file().try_lock();
    fill(&mut file)?;
    file.as_file().sync_all().map_err(Error::file(path))?;
    file.persist(path).map(drop).map_err(|error| Error::file(path)(error.error))
}

/// Makes the file hold these bytes, unless it does.
pub(crate) fn ensure_content(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|found| found == bytes) {
        return Ok(());
    }
    write_whole(path, |file| file.write_all(bytes).map_err(Error::file(path)))
}

/// Deletes what a killed process left half written. A living one holds a lock on its file before it writes.
fn remove_abandoned(folder: &Path) {
    let is_abandoned = |entry: &fs::DirEntry| {
        entry.file_name().to_string_lossy().starts_with(PARTIAL)
            && entry.metadata().is_ok_and(|file| file.len() > 0)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_abandoned) {
        _ = fs::remove_file(entry.path());
    }
}

/// Hands all of a file's bytes to `take`, a part at a time.
pub(crate) fn read_in_parts(path: &Path, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(128 << 10, File::open(path)?);
    loop {
        let part = reader.fill_buf()?;
        if part.is_empty() {
            return Ok(());
        }
        take(part);
        let length = part.len();
        reader.consume(length);
    }
}

pub(crate) fn sha256_of(path: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    read_in_parts(path, |part| hash.update(part)).map_err(Error::file(path))?;
    Ok(hex::encode(hash.finalize()))
}

/// As [`sha256_of`], but a large file is read again only if the file system says that it has changed.
pub(crate) fn remembered_sha256(path: &Path) -> Result<String> {
    const WORTH_A_NOTE: u64 = 1 << 20;
    let file = fs::metadata(path).map_err(Error::file(path))?;
    let modified = file.modified().map_err(Error::file(path))?;
    if file.len() < WORTH_A_NOTE {
        return sha256_of(path);
    }
    let absolute = std::path::absolute(path).map_err(Error::file(path))?;
    let name = hex::encode(&Sha256::digest(absolute.as_os_str().as_encoded_bytes())[..16]);
    let note = runtime::cache_folder()?.join("hashes").join(name);
    let (identity, changed) = identity(&file).map_err(Error::file(path))?;
    let stamp = format!("{identity} {} {modified:?} {changed:?} ", file.len());
    let noted = fs::read_to_string(&note).unwrap_or_default();
    if let Some(sha256) = noted.strip_prefix(&stamp).filter(|sha256| sha256.len() == 64) {
        return Ok(sha256.to_owned());
    }
    let has_settled = changed.elapsed().is_ok_and(|age| age > CLOCK_STEP);
    let sha256 = sha256_of(path)?;
    if has_settled {
        // A cache that cannot be written only costs time.
        _ = ensure_content(&note, (stamp + &sha256).as_bytes());
    }
    Ok(sha256)
}

/// Which file it is, and when anything about it last changed. No program can set that time back.
#[cfg(unix)]
fn identity(file: &Metadata) -> io::Result<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let since_1970 = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    Ok((file.ino(), SystemTime::UNIX_EPOCH + since_1970))
}

#[cfg(not(unix))]
fn identity(file: &Metadata) -> io::Result<(u64, SystemTime)> {
    Ok((0, file.modified()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_noticed_even_if_it_keeps_the_length_and_the_time() {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(&vec![0; 2 << 20]).unwrap();
        std::thread::sleep(CLOCK_STEP + Duration::from_millis(50));
        let before = remembered_sha256(file.path()).unwrap();
        assert_eq!(remembered_sha256(file.path()).unwrap(), before);

        let modified = file.as_file().metadata().unwrap().modified().unwrap();
        fs::write(file.path(), vec![1; 2 << 20]).unwrap();
        file.as_file().set_modified(modified).unwrap();
        assert_ne!(remembered_sha256(file.path()).unwrap(), before);
    }

    #[test]
    fn what_a_killed_writer_left_is_removed_and_a_living_ones_file_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let (left, outer) = (folder.path().join(format!("{PARTIAL}left")), folder.path().join("outer"));
        fs::write(&left, "half").unwrap();
        let fill = |file: &mut NamedTempFile| {
            file.write_all(b"whole").unwrap();
            ensure_content(&folder.path().join("inner"), b"meanwhile")
        };
        write_whole(&outer, fill).unwrap();
        assert_eq!((left.exists(), fs::read(outer).unwrap()), (false, b"whole".to_vec()));
    }
}
