//! Each case is a file's bytes, and what is read from it.

use std::io::Cursor;

use super::*;
use crate::input::records;
use crate::lines::Lines;

/// Each entry as `id|origin|text`, and each error as `line: message`.
fn read(bytes: impl Into<Vec<u8>>, format: Option<Format>) -> Vec<String> {
    let describe = |record: Result<Record, BadLine>| match record.and_then(Record::into_entry) {
        Ok(entry) => format!("{}|{}|{}", entry.id.unwrap_or_default(), entry.origin, entry.text),
        Err(bad) => format!("{}: {}", bad.line, bad.message),
    };
    records(Lines::new(Box::new(Cursor::new(bytes.into()))), format, &["text"]).map(describe).collect()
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
fn json_may_hold_a_carriage_return_or_be_one_long_line() {
    assert_eq!(read("{\"id\":1,\r\"text\":\"a\"}\n", None), ["1|document|a"]);
    assert_eq!(read(format!("[\"a\",{}\"b\"]", " ".repeat(lines::MAX_LINE_BYTES)), None).len(), 2);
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
