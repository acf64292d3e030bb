//! What an address means. The command's `test_connecting.py` connects, and compares the outcomes with `psql`'s.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::tls::Mode;
use super::*;

fn parse(address: &str, variables: &[(&str, &str)]) -> Result<Address> {
    let all = [variables, &[("HOME", "/nonexistent")]].concat();
    Address::parse_with(address, &|wanted| {
        all.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string())
    })
}

/// Its user, password, database and endpoints.
fn meaning(address: &str, variables: &[(&str, &str)]) -> String {
    let Address { options, config, endpoints, .. } = parse(address, variables).unwrap();
    let endpoints = Vec::from_iter(endpoints.iter().map(|it| format!("{}:{}", it.listed_host(), it.port)));
    let password = options.get("password").unwrap_or("-");
    format!(
        "{} {password} {} {}",
        config.get_user().unwrap(),
        config.get_dbname().unwrap(),
        endpoints.join(",")
    )
}

#[test]
fn urls_and_keywords_are_read() {
    let cases = [
        ("postgres://ann:pw@db:6/d", "ann pw d db:6"),
        ("postgresql://ann@", "ann - ann localhost:5432"),
        ("postgres://ann:p%40%2F@[::1]:6,db/d%20e", "ann p@/ d e ::1:6,db:5432"),
        ("postgres://ann:p/w@db/d", "ann p/w d db:5432"),
        ("postgres://ann:p?w@x@db/d", "ann p?w@x d db:5432"),
        ("postgres://db/d?user=ann@corp&password=a=b", "ann@corp a=b d db:5432"),
        ("postgres://ann@%2Frun%2Fpg/d", "ann - d /run/pg:5432"),
        ("postgres://ann@db/d?host=/run/pg&port=6", "ann - d /run/pg:6"),
        (
            r" host = a,b port=6 user=x user=ann password='it\'s a \\' dbname=d\ e ",
            r"ann it's a \ d e a:6,b:6",
        ),
        ("hostaddr=10.0.0.1 user=ann password=a://b", "ann a://b ann 10.0.0.1:5432"),
    ];
    for (address, expected) in cases {
        assert_eq!(meaning(address, &[]), expected, "{address}");
    }
}

#[test]
fn the_environment_gives_what_the_address_does_not() {
    let variables =
        [("PGHOST", "h"), ("PGPORT", "7"), ("PGUSER", "bo"), ("PGPASSWORD", "pw"), ("PGDATABASE", "e")];
    assert_eq!(meaning("postgres://", &variables), "bo pw e h:7");
    assert_eq!(meaning("postgres://ann@db/d", &variables), "ann pw d db:7");
    assert_eq!(meaning("dbname='' port=6", &variables), "bo pw bo h:6");
}

#[test]
fn another_machine_is_verified_unless_something_else_is_asked_for() {
    let modes = |address, variables| {
        Vec::from_iter(parse(address, variables).unwrap().endpoints.iter().map(|it| it.mode))
    };
    assert_eq!(
        modes("host=db,localhost,::1,/run", &[]),
        [Mode::VerifyFull, Mode::Prefer, Mode::Prefer, Mode::Disable]
    );
    assert_eq!(modes("host=localhost hostaddr=10.0.0.1", &[]), [Mode::VerifyFull]);
    assert_eq!(modes("host=/run hostaddr=10.0.0.1", &[]), [Mode::VerifyFull]);
    assert_eq!(modes("host=localhost sslrootcert=system", &[]), [Mode::VerifyFull]);
    assert_eq!(modes("host=db", &[("PGSSLMODE", "")]), [Mode::VerifyFull]);
    assert_eq!(modes("host=db", &[("PGSSLMODE", "disable")]), [Mode::Disable]);
    assert_eq!(modes("postgres://db?ssl=true", &[("PGSSLMODE", "disable")]), [Mode::Require]);
}

#[test]
fn the_schema_and_the_pool_size_are_options() {
    let usual = parse("host=db", &[]).unwrap();
    assert_eq!((usual.schema.as_str(), usual.pool_size), ("memsieve", 32));
    let chosen = parse("postgres://db?schema=north&pool_size=4", &[]).unwrap();
    assert_eq!((chosen.schema.as_str(), chosen.pool_size), ("north", 4));
}

#[test]
fn a_refusal_names_the_fault_and_quotes_nothing() {
    let cases = [
        ("postgers://ann:secret@db/d", "neither a `postgres://` URL"),
        ("ann:secret@postgres://db", "neither a `postgres://` URL"),
        ("postgres://ann:secret/d", "the port must be"),
        ("postgres://ann:a@secret/secret@db/d", "an `@` in its path"),
        ("postgres://ann:a@secret?secret@db/d", "no `=`"),
        ("postgres://ann:secret%ff@db", "not UTF-8"),
        ("postgres://ann:secret@[::1/d", "IPv6"),
        ("postgres://db/d?password=a&secret=b", "an unknown option"),
        ("postgres://db/d&password=secret", "`dbname` seems to have a password"),
        ("host=db user= password=secret", "`user` seems to have a password"),
        ("host=db;password=secret", "`host` seems to have a password"),
        ("dbname=postgres://ann:secret@db", "`dbname` seems to have a password"),
        ("host=db password=a secret", "a word with no `=`"),
        ("host=db password='secret", "not closed"),
        ("host=db pasword=secret", "did you mean `password`?"),
        ("host=db sslmode=secret", "`sslmode` must be"),
        ("host=db connect_timeout=secret", "`connect_timeout`"),
        ("host=db gssencmode=require", "cannot do what `gssencmode` asks"),
        ("host=db sslmode=require sslrootcert=system", "needs `sslmode=verify-full`"),
        ("host=db sslmode=prefer sslnegotiation=direct", "needs `sslmode=require`"),
        ("host=a,b,c port=1,2", "the same number"),
        ("host=db service=secret", "the service is not in"),
        ("host=db pool_size=0", "`pool_size` must be"),
        ("postgres://db?schema=a';b", "`schema` must be"),
    ];
    for (address, expected) in cases {
        let message = parse(address, &[]).err().unwrap().to_string();
        assert!(message.contains(expected) && !message.contains("secret"), "{address}: {message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(2000) })]

    #[test]
    fn no_piece_of_an_unquoted_password_is_shown(password in r"(ZZ|[@/?:&=,%' \\\[1]){1,8}") {
        for address in [format!("postgres://ann:{password}@db/d"), format!("user=ann password={password} host=db")] {
            let shown = match parse(&address, &[]) {
                Ok(it) => format!("{} {} {:?}", it.name, it.endpoints[0].host, it.config),
                Err(error) => error.to_string(),
            };
            prop_assert!(!shown.contains("ZZ"), "{address}: {shown}");
        }
    }
}
