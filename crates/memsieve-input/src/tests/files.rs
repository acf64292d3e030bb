//! Files and folders on disk.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::*;

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

/// Each entry as `id|source|text`, and then what was skipped. Paths start below `folder`.
fn listed(folder: &TempDir, path: &str) -> Vec<String> {
    let Inputs { files, skipped } = Inputs::open(&folder.path().join(path), None, None).unwrap();
    let describe =
        |entry: Entry| [entry.id, entry.source, Some(entry.text)].map(Option::unwrap_or_default).join("|");
    let lines = files.into_iter().flat_map(|file| described(file.records, describe));
    let prefix = places::file_name(folder.path()) + "/";
    lines.chain(Skipped::summary(&skipped)).map(|line| line.replace(&prefix, "")).collect()
}

#[test]
fn a_folder_is_read_in_order_and_the_rest_of_it_is_named() {
    let folder = folder_with(&[
        ("z.json", br#"["Twin.", "Twin.", {"id": 7, "source": "crm", "text": "Own."}]"#),
        ("CLAUDE.local.md", b"Private."),
        (".cursor/rules/a.mdc", b"\n- One\n  rule."),
        (".claude/settings.json", br#"{"permissions": {}}"#),
        (".git/notes.md", b"Git's."),
        (".gitignore", b"vendor\n*.local.md"),
        (".ignore", b".cursor"),
        ("vendor/README.md", b"Theirs."),
        ("notes.yaml", b"a: b"),
    ]);
    let expected = [
        ".cursor/rules/a.mdc:2|.cursor/rules/a.mdc|One rule.",
        "CLAUDE.local.md:1|CLAUDE.local.md|Private.",
        "z.json:1|z.json|Twin.",
        "z.json:1#2|z.json|Twin.",
        "7|crm|Own.",
        "skipped folders that git ignores: `.git`, `vendor`",
        "skipped files not named as Markdown, text, CSV or JSON: `.gitignore`, `.ignore`, `notes.yaml`",
        "skipped JSON with no text, and of no known export: `.claude/settings.json`",
    ];
    assert_eq!(listed(&folder, "."), expected);
    assert_eq!(listed(&folder, "./.cursor/rules/a.mdc"), expected[..1]);
    assert_eq!(listed(&folder, "vendor"), ["vendor/README.md:1|vendor/README.md|Theirs."]);
    let nothing = Inputs::open(&folder.path().join(".claude"), None, None);
    assert!(matches!(nothing, Err(Error::Empty { .. })));
}

#[test]
fn a_files_format_is_told_from_more_than_its_first_read() {
    let folder = folder_with(&[("notes", b"A\n- b\n  c")]);
    assert_eq!(listed(&folder, "notes"), ["notes:1|notes|A", "notes:2|notes|b c"]);
}

#[cfg(unix)]
#[test]
fn no_link_is_followed() {
    let folder = folder_with(&[("in/a.txt", b"One."), ("out/b.md", b"Two.")]);
    std::os::unix::fs::symlink("../out", folder.path().join("in/out")).unwrap();
    std::os::unix::fs::symlink("../out/b.md", folder.path().join("in/b.md")).unwrap();
    let expected = ["in/a.txt:1|in/a.txt|One.", "skipped links and special files: `in/b.md`, `in/out`"];
    assert_eq!(listed(&folder, "in"), expected);
}

#[test]
fn a_file_is_refused_whole_for_its_name_or_for_one_late_byte() {
    let late = ["id,text\n".as_bytes(), "1,One.\n".repeat(20_000).as_bytes(), b"2,caf\xE9"].concat();
    let folder = folder_with(&[("a.csv", &late), ("a.md", &late), ("a.txt", &late), ("a.YML", b"a: b")]);
    for name in ["a.csv", "a.md", "a.txt"] {
        assert_eq!(listed(&folder, name), ["20002: the line is not UTF-8 text; save the file as UTF-8"]);
    }
    assert!(listed(&folder, "a.YML")[0].starts_with("1: this looks like YAML"));
}

#[test]
fn a_text_is_read_as_it_is_or_its_bad_line_is_named() {
    let text = "\n \r\nCafé\r{\r\n\nend";
    let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let marked = format!("\u{FEFF}{text}");
    let folder = folder_with(&[("8", marked.as_bytes()), ("16", &utf16), ("bad", b"a\r\ncaf\xE9")]);
    let read = |name| read_text(&folder.path().join(name));
    assert_eq!([read("8").unwrap(), read("16").unwrap()], [text, text]);
    let error = read("bad").unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::InvalidData);
    assert_eq!(error.to_string(), "line 2: the line is not UTF-8 text; save the file as UTF-8");
    assert_eq!(read_text(Path::new("missing")).unwrap_err().kind(), std::io::ErrorKind::NotFound);
}
