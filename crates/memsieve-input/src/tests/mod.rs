//! Each case is a file's bytes, and what is read from it.

mod exports;
mod files;
mod refusals;

use std::io::Cursor;

use memsieve::Entry;

use super::*;
use crate::reader::{Reader, lazily};
use crate::wanted::Wanted;

/// Each entry as `describe` gives it, and each error as `line: message`.
fn described(records: Records, describe: fn(Entry) -> String) -> Vec<String> {
    let entries = records.map(|record| record.and_then(Record::into_entry));
    entries.map(|entry| entry.map_or_else(|bad| format!("{}: {}", bad.line, bad.message), describe)).collect()
}

fn piped(bytes: impl Into<Vec<u8>>, format: Option<Format>, text_field: Option<&str>) -> Records {
    let reader = Reader::of_stream(format, Wanted::Entries { text_field: text_field.map(String::from) });
    let bytes = Box::new(Cursor::new(bytes.into()));
    lazily(|| reader.records(bytes))
}

/// Each entry as `id|origin|text`.
fn read(bytes: impl Into<Vec<u8>>, format: Option<Format>) -> Vec<String> {
    let describe = |entry: Entry| format!("{}|{}|{}", entry.id.unwrap_or_default(), entry.origin, entry.text);
    described(piped(bytes, format, None), describe)
}

#[test]
fn files_as_people_save_them_read_alike() {
    let expected = ["1|user|Café, \"au lait\"", "2|document|b; c"];
    for file in [
        "{\"id\":\"1\",\"origin\":\"user\",\"text\":\"Café, \\\"au lait\\\"\"}\n{\"id\":\"2\",\"text\":\"b; c\"}",
        "\u{FEFF}\r\n{\"ID\":1,\"Origin\":\"User\",\"Text\":\"Café, \\\"au lait\\\"\"}\r\n \r\n{\"id\":2,\"text\":\"b; c\",\"x\":[]}\r\n",
        "[\n {\"id\":1,\"origin\":\"user\",\n  \"text\":\"Café, \\\"au lait\\\"\"},\n {\"id\":2,\"origin\":null,\"text\":\"b; c\"}\n]\n",
        "id,origin,text\n1,user,\"Café, \"\"au lait\"\"\"\n2,,b; c\n",
        "\u{FEFF}Id;Origin;Text;\r\n1;USER;Café, \"au lait\";\r\n;;;\r\n\r\n2;;\"b; c\";\r\n",
        "id, origin, text\r1, user, \"Café, \"\"au lait\"\"\" \r2, , b; c",
        "text\tid\torigin\nCafé, \"au lait\"\t1\tuser\nb; c\t2\n",
    ] {
        assert_eq!(read(file, None), expected, "{file:?}");
        let utf16 = "\u{FEFF}".encode_utf16().chain(file.trim_start_matches('\u{FEFF}').encode_utf16());
        assert_eq!(read(utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>(), None), expected, "{file:?}");
    }
}

#[test]
fn a_table_may_have_titles_one_column_or_line_breaks_in_a_field() {
    let csv = Some(Format::Csv);
    assert_eq!(read("sep=;\nExport of May\n\nid;text\n7;\"a\r\n\r\nb\"\n", csv), ["7|document|a\r\n\r\nb"]);
    assert_eq!(read("Memory\nid,content\n7,a\n", csv), ["7|document|a"]);
    assert_eq!(read("name,text\nAda,a\n", None), ["|document|a"]);
    assert_eq!(read("text\na, b; c\n\"d\"\n", csv), ["|document|a, b; c", "|document|d"]);
}

#[test]
fn plain_lines_stay_text() {
    let file = "[note] call me, or text, when it is done\n{braces}\n\n42\n";
    assert_eq!(
        read(file, None),
        ["|document|[note] call me, or text, when it is done", "|document|{braces}", "|document|42"]
    );
    assert_eq!(read("{\"text\":1}", Some(Format::Lines)), ["|document|{\"text\":1}"]);
    assert!(read("", None).is_empty());
    for line in ["Call, text, email", "[\"urgent\"] call back"] {
        assert_eq!(read(line, None), [format!("|document|{line}")]);
    }
}

#[test]
fn lines_that_only_resemble_another_format_stay_lines() {
    for file in
        ["note: call Ada\ntodo: buy milk", "# notes\nCall Ada", "Ada, Bo\nCy, Di", "[[Ada]] called\n- Bo"]
    {
        assert_eq!(read(file, None).len(), 2, "{file:?}");
    }
}

#[test]
fn markdown_is_known_without_a_name() {
    let wrapped = "stdin:2|document|a b";
    assert_eq!(read("Notes\n- a\n  b", None), ["stdin:1|document|Notes", wrapped]);
    assert_eq!(read("# Notes\r- a\rb", None), ["stdin:1|document|# Notes", wrapped]);
    assert_eq!(
        read("\n a\nb\n```\n{\"c\": 1}\n```", None),
        [wrapped, "stdin:4|document|```\n{\"c\": 1}\n```"]
    );
    assert_eq!(read("---\ntags:\n  - a\n---\n# Notes", None).len(), 2);
}

#[test]
fn json_may_hold_a_carriage_return_or_be_one_long_line() {
    assert_eq!(read("{\"id\":1,\r\"text\":\"a\"}\n", None), ["1|document|a"]);
    assert_eq!(read(format!("[\"a\",{}\"b\"]", " ".repeat(lines::MAX_LINE_BYTES)), None).len(), 2);
    let export = format!(r#"{{"ids":["1"],{}"documents":["a"]}}"#, " ".repeat(lines::MAX_LINE_BYTES));
    assert_eq!(read(export, None), ["1|document|a"]);
}

#[test]
fn a_bad_record_is_named_and_the_rest_are_read() {
    let deep = format!("{{\"text\":\"a\",\"metadata\":{}}}", "[".repeat(100_000) + &"]".repeat(100_000));
    let long = format!("{{\"text\":\"{}\"}}", "a".repeat(lines::MAX_LINE_BYTES));
    let bad_lines = [
        &b"oops"[..],
        b"{\"text\":\"cut",
        b"{\"body\":\"a\"}",
        b"{\"text\":\"a\",\"Text\":\"b\"}",
        b"{\"text\":7}",
        b"{\"text\":\"a\",\"origin\":\"admin\"}",
        b"{\"text\":\"caf\xE9\"}",
        b"[1]",
        b"{\"text\":\"a\",\"scope\":123456789012345678901}",
        deep.as_bytes(),
        long.as_bytes(),
        b"{\"text\":\"good\"}",
    ];
    let mut report = read(bad_lines.join(&b'\n'), None);
    report.extend(read("[\n\"good\",\n5,\n{\"text\":\"good\"}]", None));
    report.extend(read("\n[\n{\"text\":\"a\"}\n{\"text\":\"b\"}]", None));
    report.extend(read("id,text\n1,a,b\n2,\"open\n3,\"good\"\n4,\"open\n5,good", None));
    report.extend(read("id,body\n1,a\n", Some(Format::Csv)));
    insta::assert_snapshot!(report.join("\n"));
}
