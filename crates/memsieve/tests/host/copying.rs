//! Copying a folder's state into PostgreSQL. `formats` has copies of whole deployments.

use std::path::Path;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use memsieve::operate::copy_state;
use memsieve::{Entry, Error, Guard, Progress, Review, Silent};
use rusqlite::Connection;

use crate::support::*;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.guard();
        folder
    }

    fn guard(&self) -> Guard {
        open(self.0.path())
    }

    fn database(&self) -> Connection {
        Connection::open(self.0.path().join("memsieve.db")).unwrap()
    }

    fn texts(&self, sql: &str) -> Vec<String> {
        let database = self.database();
        let mut statement = database.prepare(sql).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    fn copied(&self) -> TestState {
        let copy = TestState::new();
        assert!(!copy_state(self.0.path(), copy.path(), &Silent).unwrap().has_missed_writes);
        copy
    }
}

fn open(state: &Path) -> Guard {
    Guard::builder(fast("").parse().unwrap()).state(state).open().unwrap()
}

/// SQL for a column's value in the row `n`, and for that value as text in SQLite and in PostgreSQL.
fn sql_for(column: &str, kind: &str, may_be_null: bool) -> [String; 3] {
    let (value, in_sqlite, in_postgres) = match kind {
        "INTEGER" => ("n * 5000000000".to_owned(), column.to_owned(), format!("{column}::text")),
        "TEXT" => (format!("'{column} é''?1\\' || n"), column.to_owned(), column.to_owned()),
        "BLOB" => (
            "randomblob(9)".to_owned(),
            format!("lower(nullif(hex({column}), ''))"),
            format!("encode({column}, 'hex')"),
        ),
        _ => panic!("the copy knows no type {kind}"),
    };
    let value = if may_be_null { format!("iif(n % 2, {value}, NULL)") } else { value };
    [value, format!("coalesce({in_sqlite}, 'null')"), format!("coalesce({in_postgres}, 'null')")]
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn every_column_of_every_table_arrives() {
    let folder = Folder::new();
    let mut comparisons = Vec::new();
    let mut columns = vec!["format.number".to_owned(), "baselines.seq".to_owned()];
    for table in
        folder.texts("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
    {
        let sql =
            format!("SELECT concat_ws(' ', name, type, \"notnull\" + pk) FROM pragma_table_xinfo('{table}')");
        let mut parts = Vec::new();
        for described in folder.texts(&sql) {
            let words = Vec::from_iter(described.split(' '));
            columns.push(format!("{table}.{}", words[0]));
            parts.push(sql_for(words[0], words[1], words[2] == "0"));
        }
        let [values, in_sqlite, in_postgres] =
            [0, 1, 2].map(|at| Vec::from_iter(parts.iter().map(|sql| sql[at].as_str())).join(", "));
        let fill = format!(
            "DELETE FROM {table}; WITH RECURSIVE numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 1200)
            INSERT INTO {table} SELECT {values} FROM numbers"
        );
        folder.database().execute_batch(&fill).unwrap();
        comparisons
            .push([in_sqlite, in_postgres].map(|list| format!("SELECT concat_ws('|', {list}) FROM {table}")));
    }

    let copy = folder.copied();
    let sorted = |mut texts: Vec<String>| {
        texts.sort();
        texts
    };
    let sql = "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE table_schema = current_schema()";
    assert_eq!(sorted(copy.run_on_postgres(sql)), sorted(columns));
    for [in_sqlite, in_postgres] in comparisons {
        let rows = sorted(copy.run_on_postgres(&in_postgres));
        assert!(rows.len() == 1200 && rows == sorted(folder.texts(&in_sqlite)), "{in_postgres}");
    }
    let sql = "SELECT sequencename FROM pg_sequences WHERE schemaname = current_schema()
        AND nextval(format('%I.%I', schemaname, sequencename)) NOT IN (1201, 1200 * 5000000000 + 1)";
    assert_eq!(copy.run_on_postgres(sql), [""; 0]);
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn a_retry_gets_its_verdict_and_new_writes_come_last() {
    let folder = Folder::new();
    let entry = |id| Entry::new("The gate code is 4417.").id(id).scope("north\0\u{1}").source("site");
    let first = folder.guard().check(&entry("first")).unwrap();
    folder.guard().check(&entry("erased").scope("south")).unwrap();
    let revocation = folder.guard().review().revoke(&from("crm")).unwrap();
    folder.guard().review().erase("south").unwrap();

    let copy = folder.copied();
    let guard = open(copy.path());
    assert_eq!(guard.check(&entry("first")).unwrap().seal, first.seal);
    guard.check(&entry("later").source("crm")).unwrap();
    let log = guard.review().decisions(10).unwrap();
    assert_eq!(
        Vec::from_iter(log.into_iter().filter_map(|decision| decision.verdict.id)),
        ["first", "later"]
    );
    let revocation =
        guard.review().revocations().unwrap().into_iter().find(|it| it.id == revocation.id).unwrap();
    assert_eq!(guard.review().revoked_writes(&revocation).count(), 0);
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn a_state_that_was_only_opened_keeps_its_key() {
    let target = TestState::new();
    open(target.path());
    let before = target.contents();
    let refusal = copy_state(Folder::new().0.path(), target.path(), &Silent).unwrap_err();
    assert!(matches!(refusal, Error::Conflict(_)), "{refusal}");
    assert_eq!(target.contents(), before);
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn a_copy_that_fails_leaves_no_state() {
    let folder = Folder::new();
    let target = TestState::new();
    let damage = "INSERT INTO tokens (digest, id, body) VALUES ('a', 'b', CAST(x'ff' AS TEXT))";
    folder.database().execute_batch(damage).unwrap();
    let failure = copy_state(folder.0.path(), target.path(), &Silent).unwrap_err().to_string();
    assert!(failure.contains("the table `tokens` has a value that cannot be copied"), "{failure}");
    assert!(Review::open(target.path(), []).is_err());

    folder.database().execute_batch("DELETE FROM tokens").unwrap();
    copy_state(folder.0.path(), target.path(), &Silent).unwrap();
}

/// Writes to the folder once the copy is under way.
struct Meddler {
    guard: Guard,
    once: Once,
    steps: AtomicU64,
}

impl Progress for Meddler {
    fn start(&self, _: &str, _: Option<u64>) {}

    fn advance(&self, steps: u64) {
        self.once.call_once(|| drop(self.guard.check(&OVERRIDE.into()).unwrap()));
        self.steps.fetch_add(steps, Ordering::Relaxed);
    }

    fn finish(&self) {}
}

#[test]
#[ignore = "it needs MEMSIEVE_TEST_POSTGRES"]
fn a_write_during_the_copy_is_left_out_whole_and_reported() {
    let folder = Folder::new();
    let meddler = Meddler { guard: folder.guard(), once: Once::new(), steps: AtomicU64::new(0) };
    meddler.guard.check(&Entry::new(OVERRIDE).scope("north")).unwrap();
    let target = TestState::new();
    let copied = copy_state(folder.0.path(), target.path(), &meddler).unwrap();
    assert!(copied.has_missed_writes);
    assert_eq!(meddler.steps.into_inner(), copied.rows as u64);
    assert_eq!(
        target.run_on_postgres("SELECT scope FROM decisions UNION ALL SELECT scope FROM held"),
        ["north"; 2]
    );
}

#[test]
fn a_copy_goes_from_a_state_in_a_folder_to_a_database() {
    let folder = Folder::new();
    let missing = folder.0.path().join("missing");
    let database = Path::new("host=/nonexistent password=secret");
    for (from, to) in
        [(folder.0.path(), missing.as_path()), (database, folder.0.path()), (database, database)]
    {
        assert!(matches!(copy_state(from, to, &Silent), Err(Error::Input(_))));
    }
    assert!(copy_state(&missing, database, &Silent).unwrap_err().to_string().contains("there is none in"));
    assert!(!missing.exists());
}
