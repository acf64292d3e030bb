"""A throwaway PostgreSQL cluster with a private CA, on loopback and on sockets of its own, and a user of it."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

BINARY = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[3] / "target")) / "debug/memsieve"
PASSWORD = "s3cr:et pa\\ss"
# The user's name says how it may log in, so a connection's success shows whether it was encrypted.
ACCESS = """
local all owner trust
local all all scram-sha-256
hostssl all tls 127.0.0.1/32 scram-sha-256
hostnossl all plain 127.0.0.1/32 scram-sha-256
hostssl all holder 127.0.0.1/32 cert
"""
NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


def binaries():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    return found[-1].parent if found else Path(shutil.which("initdb")).parent


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self):
        # A socket's path must be short, and PostgreSQL's own user must be able to reach it.
        self.folder = Path(tempfile.mkdtemp(prefix="memsieve-tls-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.home = self.folder / "server"
        self.home.mkdir(0o700)
        self.port = free_port()
        self.serving = None
        self.make_certificates()
        self.hand_over(self.home)
        self.as_owner("initdb", "-U", "owner", "-E", "UTF8", "--no-locale", "--no-sync", "-A", "trust")
        (self.home / "data/pg_hba.conf").write_text(ACCESS)
        self.serve("named")
        self.sql("".join(f"CREATE USER {user} SUPERUSER PASSWORD '{PASSWORD}';" for user in ("tls", "plain", "holder")))

    def make_certificates(self):
        for name in ("ca", "other-ca"):
            self.openssl(f"req -x509 {NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.crt")
        self.openssl(f"req -x509 {NEW_KEY} -subj /CN=db.test -keyout own-ca.key -out own-ca.crt")
        self.issue("named", "common.test", "subjectAltName=DNS:db.test,DNS:*.pool.test,IP:127.0.0.1")
        self.issue("common-name", "db.test", "basicConstraints=CA:FALSE")
        self.issue("expired", "db.test", "subjectAltName=DNS:db.test", days=-1)
        self.issue("middle", "middle", "basicConstraints=critical,CA:TRUE")
        self.issue("chained", "db.test", "subjectAltName=DNS:db.test", by="middle")
        self.issue("limited", "limited", "basicConstraints=critical,CA:TRUE\nnameConstraints=permitted;DNS:else.test")
        self.issue("off-limits", "db.test", "basicConstraints=CA:FALSE", by="limited")
        # With no extensions, OpenSSL before 3.2 makes certificates of version 1.
        self.issue("bare", "db.test")
        self.issue("bare-expired", "db.test", days=-1)
        self.issue("holder", "holder")
        # This CA has the name of the real one, and another key.
        self.openssl(f"req -x509 {NEW_KEY} -subj /CN=ca -keyout twin.key -out twin.crt")
        self.revoke("named")

    def issue(self, name, common_name, extensions=None, by="ca", days=2):
        self.openssl(f"req -new {NEW_KEY} -subj /CN={common_name} -keyout {name}.key -out request")
        (self.folder / "extensions").write_text(extensions or "")
        more = "-extfile extensions" if extensions else ""
        self.openssl(f"x509 -req -in request -CA {by}.crt -CAkey {by}.key -days {days} -out {name}.crt {more}")
        if by != "ca":
            with open(self.folder / f"{name}.crt", "a") as chain:
                chain.write((self.folder / f"{by}.crt").read_text())

    def revoke(self, name):
        (self.folder / "index").touch()
        (self.folder / "number").write_text("01")
        (self.folder / "ca.cnf").write_text("[ca]\ndefault_ca=own\n[own]\ndatabase=index\ncrlnumber=number\n")
        as_ca = "ca -config ca.cnf -cert ca.crt -keyfile ca.key -md sha256"
        self.openssl(f"{as_ca} -gencrl -crldays 2 -out empty.crl")
        self.openssl(f"{as_ca} -revoke {name}.crt")
        self.openssl(f"{as_ca} -gencrl -crldays 2 -out revoked.crl")

    def serve(self, certificate, newest_tls="TLSv1.3"):
        """Restarts with this certificate, or with no TLS."""
        if self.serving == (certificate, newest_tls):
            return
        settings = f"-h 127.0.0.1 -p {self.port} -k {self.home},@{self.folder.name} -c fsync=off"
        if certificate:
            for ending in ("crt", "key"):
                self.hand_over(
                    shutil.copy(self.folder / f"{certificate}.{ending}", self.home / f"data/server.{ending}")
                )
            settings += f" -c ssl=on -c ssl_ca_file={self.folder}/ca.crt -c ssl_max_protocol_version={newest_tls}"
        self.as_owner("pg_ctl", "-w", "-l", "log", "-o", settings, "restart" if self.serving else "start")
        self.serving = (certificate, newest_tls)

    def sql(self, script):
        address = f"host={self.home} port={self.port} user=owner dbname=postgres"
        return subprocess.check_output([binaries() / "psql", "-XAt", address, "-c", script], text=True, env={}).strip()

    def remove(self):
        self.as_owner("pg_ctl", "-w", "-m", "immediate", "stop")
        shutil.rmtree(self.folder)

    def openssl(self, args):
        subprocess.run(["openssl", *args.split()], cwd=self.folder, check=True, capture_output=True)

    def hand_over(self, path):
        if os.getuid() == 0:
            shutil.chown(path, "postgres")

    def as_owner(self, program, *args):
        """PostgreSQL refuses to run as root."""
        user = "postgres" if os.getuid() == 0 else None
        command = [binaries() / program, "-D", self.home / "data", *args]
        subprocess.run(command, cwd=self.home, user=user, env={}, check=True, stdout=subprocess.DEVNULL)


class User:
    """Someone with a home of their own, who works in the folder with the certificates."""

    def __init__(self, cluster, home):
        self.cluster = cluster
        self.home = home
        self.variables = {
            "PGPORT": str(cluster.port),
            "PGDATABASE": "postgres",
            "PGUSER": "tls",
            "PGPASSWORD": PASSWORD,
        }
        # Each name leads to loopback, and yet counts as another machine's.
        self.variables |= {"HOME": str(home), "PATH": os.defpath, "PGHOST": "db.test", "PGHOSTADDR": "127.0.0.1"}

    def run(self, *command, input=""):
        options = {"cwd": self.cluster.folder, "env": self.variables, "capture_output": True, "text": True}
        done = subprocess.run(command, input=input, check=False, **options)
        assert "s3cr" not in done.stdout + done.stderr
        return done

    def failure(self, address):
        """Why memsieve cannot connect, or None."""
        done = self.run(BINARY, "-vvv", "policy", "show", "--state", address)
        return done.stderr if done.returncode else None

    def check(self, address, failure=None, psql_differs=False):
        found = self.failure(address)
        assert found is None if failure is None else failure in (found or "it connected"), found
        psql = self.run(binaries() / "psql", "-Xw", address, "-c", "")
        assert (psql.returncode == 0) == ((failure is None) != psql_differs), psql.stderr

    def write(self, name, text, mode=0o600):
        (self.home / name).write_text(text)
        (self.home / name).chmod(mode)
        return str(self.home / name)

    def install(self, file, name):
        (self.home / ".postgresql").mkdir(exist_ok=True)
        return Path(shutil.copy(self.cluster.folder / file, self.home / ".postgresql" / name))
