"""The real binary connects where the real `psql` does, to a cluster with a private CA."""

from urllib.parse import quote

import pytest

from cluster import PASSWORD, free_port

pytestmark = pytest.mark.postgres

IN_PASSWORD_FILE = PASSWORD.replace("\\", "\\\\").replace(":", "\\:")
UNTRUSTED = "not from a trusted CA"
FULL = "sslmode=verify-full sslrootcert=ca.crt"


@pytest.mark.parametrize(
    ("address", "failure"),
    [
        ("sslmode=disable user=plain", None),
        ("sslmode=disable", "no encryption"),
        ("sslmode=allow", None),
        ("sslmode=allow user=plain", None),
        ("sslmode=prefer", None),
        ("sslmode=prefer user=plain", None),
        ("sslmode=prefer sslrootcert=other-ca.crt", UNTRUSTED),
        ("sslmode=require", None),
        ("sslmode=require channel_binding=require", None),
        ("sslmode=require user=plain", "no pg_hba.conf entry"),
        ("sslmode=require sslrootcert=ca.crt host=wrong.test", None),
        ("sslmode=require sslrootcert=other-ca.crt", UNTRUSTED),
        ("sslmode=require password=wrong", "password authentication failed"),
        ("sslmode=verify-ca", UNTRUSTED),
        ("sslmode=verify-ca sslrootcert=ca.crt host=wrong.test", None),
        ("sslmode=verify-ca sslrootcert=other-ca.crt host=wrong.test", UNTRUSTED),
        ("sslmode=verify-ca sslrootcert=twin.crt", UNTRUSTED),
        ("sslmode=verify-full", UNTRUSTED),
        ("sslmode=verify-full sslrootcert=missing.crt", "`missing.crt`"),
        ("sslmode=verify-full sslrootcert=ca.key", "not a PEM file"),
        (FULL, None),
        (f"{FULL} host=127.0.0.1", None),
        (f"{FULL} host=a.pool.test", None),
        (f"{FULL} host=a.b.pool.test", "for another host"),
        (f"{FULL} host=common.test", "for another host"),
        (f"{FULL} sslcrl=empty.crl", None),
        (f"{FULL} sslcrl=revoked.crl", "Revoked"),
        (f"{FULL} user=holder sslcert=holder.crt sslkey=holder.key", None),
        (f"{FULL} user=holder", "requires a valid client certificate"),
        (f"{FULL} user=holder sslcert=named.crt sslkey=holder.key", "not the key"),
        ("sslrootcert=ca.crt", None),
        ("host=localhost", None),
        ("host=/nonexistent", None),
        ("host=localhost user=plain", None),
        ("postgresql://db.test/postgres?sslmode=verify-full&sslrootcert=ca.crt&keepalives_count=3", None),
        ("postgres://?ssl=true&target_session_attrs=primary", None),
    ],
)
def test_an_address_connects_if_it_does_in_psql(user, address, failure):
    user.check(address, failure)


@pytest.mark.parametrize("newest_tls", ["TLSv1.2", "TLSv1.3"])
@pytest.mark.parametrize(
    ("certificate", "root", "failure"),
    [
        ("own-ca", "own-ca", None),
        ("common-name", "ca", None),
        ("bare", "ca", None),
        ("chained", "ca", None),
        ("expired", "ca", "xpired"),
        ("bare-expired", "ca", "xpired"),
        ("off-limits", "ca", "for another host"),
    ],
)
def test_each_kind_of_certificate_is_judged_as_in_psql(user, cluster, certificate, root, failure, newest_tls):
    cluster.serve(certificate, newest_tls)
    user.check("sslmode=require")
    user.check(f"sslmode=verify-full sslrootcert={root}.crt", failure)
    user.check(f"sslmode=verify-full sslrootcert={root}.crt host=wrong.test", "certificate is refused")
    user.check("sslmode=verify-ca sslrootcert=twin.crt", UNTRUSTED if failure is None else "certificate is refused")
    user.check("sslmode=require ssl_min_protocol_version=TLSv1.3", "TLS" if newest_tls == "TLSv1.2" else None)


def test_another_machine_is_verified_by_default_and_never_reached_in_plain_text(user, cluster):
    user.check("user=tls", UNTRUSTED, psql_differs=True)
    user.check("sslrootcert=ca.crt host=wrong.test", "for another host", psql_differs=True)
    user.check("sslrootcert=ca.crt user=plain", "no pg_hba.conf entry", psql_differs=True)
    user.check("sslmode=require sslrootcert=missing.crt", "`missing.crt`", psql_differs=True)
    cluster.serve(None)
    user.check("user=plain", "does not support TLS", psql_differs=True)
    user.check("user=plain sslmode=require", "does not support TLS")
    user.check("user=plain sslmode=prefer")
    user.check("user=plain host=localhost")


def test_the_systems_certificates_are_the_last_resort_and_always_check_the_name(user):
    assert UNTRUSTED in user.failure("sslrootcert=system")
    user.variables["SSL_CERT_FILE"] = "ca.crt"
    for address in ("user=tls", "sslrootcert=system", "sslmode=verify-ca", "sslmode=verify-full"):
        assert user.failure(address) is None
        assert "certificate is refused" in user.failure(f"{address} host=wrong.test")
    user.install("other-ca.crt", "root.crt")
    assert UNTRUSTED in user.failure("sslmode=verify-full")
    assert user.failure("sslrootcert=system") is None


def test_certificates_come_from_the_home_folder_and_the_environment(user):
    user.variables |= {"PGSSLMODE": "require", "PGUSER": "holder"}
    user.install("holder.crt", "postgresql.crt")
    key = user.install("holder.key", "postgresql.key")
    user.install("other-ca.crt", "root.crt")
    user.check("postgres://", UNTRUSTED)
    user.variables["PGSSLROOTCERT"] = "ca.crt"
    user.check("postgres://")
    key.chmod(0o644)
    user.check("postgres://", "chmod 600")
    user.variables["PGSSLKEY"] = "holder.key"
    user.check("postgres://")
    user.install("revoked.crl", "root.crl")
    user.check("postgres://", "Revoked")


def test_a_password_comes_from_the_first_line_that_matches(user, cluster):
    del user.variables["PGPASSWORD"]
    user.check("sslmode=require", "password missing")
    lines = f"#*:*:*:*:no\n*:1:*:*:no\n*:*:*:plain:no\n\\*:*:*:*:no\ndb.test:{cluster.port}:postgres:*:{IN_PASSWORD_FILE}\r\n*:*:*:*:no"
    user.write(".pgpass", lines)
    user.check("sslmode=require")
    user.check("sslmode=require host=wrong.test", "authentication failed")
    user.check("sslmode=require password=wrong", "authentication failed")
    user.variables["PGPASSFILE"] = user.write("open", lines, 0o644)
    user.check("sslmode=require", "others have access")
    user.check(f"sslmode=require passfile={user.home}/.pgpass")


def test_a_socket_needs_no_tls_and_a_dead_host_is_passed_over(user, cluster):
    del user.variables["PGHOSTADDR"], user.variables["PGPASSWORD"]
    user.write(".pgpass", f"*:*:*:*:{IN_PASSWORD_FILE}")
    user.check(f"host={cluster.home} sslmode=verify-full")
    user.check(f"host=@{cluster.folder.name}")
    user.check(f"postgres://tls:{quote(PASSWORD, safe='')}@{quote(str(cluster.home), safe='')}/postgres")
    user.check(f"postgres://127.0.0.1:{free_port()},127.0.0.1:{cluster.port}")
    assert user.failure(f"host={user.home},{cluster.home} load_balance_hosts=random") is None


def test_a_service_comes_between_the_address_and_the_environment(user):
    user.variables |= {"PGSSLMODE": "disable", "PGSERVICE": "agents"}
    user.write(
        ".pg_service.conf",
        "[other]\nuser=no\n\n[agents]\n# A remark.\nsslmode=require\nsslmode=disable\n[last]\nuser=no",
    )
    user.check("postgres://")
    user.check("sslmode=disable", "no encryption")
    user.check("service=missing", "the service is not in")
