//! What cannot be read gives its cause, and no entry.

use super::*;

#[test]
fn each_unreadable_file_gets_one_message_with_its_cause() {
    let utf16_with_no_mark: Vec<u8> = "One.\nTwo.".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [&[u8]; _] = [
        b"- id: 1\n  text: >\n    One\n    note.\n",
        b"---\n# notes\nnotes:\n- One.\n",
        b"<?xml version=\"1.0\"?>\n<note>One.</note>",
        b"{'ids': ['a'], 'documents': ['One.']}",
        b"id,text\n1,\"One\ncaf\xE9\nnote.\"\n2,Two.\n",
        b"One.\ncaf\xE9\n",
        b"SQLite format 3\0\n{\"text\": \"One.\"}\n",
        &utf16_with_no_mark,
        b"id,body,origin\n1,One.,user",
        b"name;note;kind\nAda;One.;text\nBo;Two.;memory\n",
        b"Export of May\nid,text\n1,One.\n",
        b"Export of May\n{\n \"text\": \"One.\"\n}",
        br#"{"notes": [{"text": "One."}], "count": 1}"#,
        br#"{"results": ["One."]}"#,
        br#"{"results": [], "relations": [{"source": "a"}]}"#,
        br#"{"results": [{"memory": "One."}], "Results": []}"#,
        br#"{"ids": ["a", "b"], "documents": ["One."]}"#,
        br#"{"ids": [["a"]], "documents": [["One."]]}"#,
        br#"{"ids": ["a"], "documents": ["One."], "metadatas": [{"_node_content": "{}"}]}"#,
        br#"{"ids": ["a"], "documents": ["One."], "metadatas": [{"data": "Two.", "user_id": "ada"}]}"#,
        br#"{"id": 1, "payload": {"text": "One.", "page_content": "Two."}}"#,
        br#"{"type": "entity", "name": "Ada", "entityType": "person", "observations": "One."}"#,
    ];
    let report = files.map(|file| {
        let [message] = read(file, None).try_into().unwrap();
        message
    });
    insta::assert_snapshot!(report.join("\n"));
}

#[test]
fn no_string_of_a_document_passes_for_a_line_of_json() {
    let commented = read("// Export\n[\n\"One.\"\n]", Some(Format::Jsonl));
    assert_eq!(commented, ["2: this starts JSON, but the lines before it are not; remove them"]);
    assert_eq!(read("{\"ids\": [\"a\"], \"documents\":\n[\n\"One.\"\n]}", None), ["a|document|One."]);
    let cut_short = read("{\"text\": \"One.\",\n{\"text\": \"Two.\"}", None);
    assert_eq!(cut_short, ["1: not valid JSON: it ends too soon", "|document|Two."]);
}

#[test]
fn a_piped_table_ends_at_a_late_line_that_is_no_text() {
    let rows = "1,One.\n".repeat(20_000);
    let file = [b"id,text\n", rows.as_bytes(), b"2,\"Two\ncaf\xE9\n3,lines.\"\n"].concat();
    assert_eq!(read(file, None)[20_000..], ["20003: the line is not UTF-8 text; save the file as UTF-8"]);
}

#[test]
fn plain_lines_that_a_program_pipes_go_on_after_a_bad_one() {
    assert_eq!(read(*b"caf\xE9\nOne.", Some(Format::Lines))[1], "|document|One.");
}
