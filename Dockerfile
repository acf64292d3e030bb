# The HTTP service, with all that its policy needs, so that it runs with no network and a read-only
# root. docs/deploying.md shows how to build and run it.

# One of the built-in policies.
ARG POLICY=default

FROM rust:1.95-bookworm AS binary
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package memsieve-cli

# pip fetches ONNX Runtime. It stays in this stage, as do the models' original weights.
FROM python:3.12-slim-bookworm AS bundle
ARG POLICY
COPY --from=binary /source/target/release/memsieve /usr/local/bin/memsieve
RUN memsieve fetch --policy "$POLICY" --to /opt/memsieve/bundle

FROM debian:bookworm-slim
ARG POLICY
# The certificates are for PostgreSQL and the webhook, and curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl libstdc++6 \
    && rm -rf /var/lib/apt/lists/*
RUN groupadd --gid 10001 memsieve \
    && useradd --uid 10001 --gid 10001 --no-create-home --shell /usr/sbin/nologin memsieve \
    && install --directory --owner memsieve --group memsieve --mode 700 /var/lib/memsieve

# Both belong to root, so the service cannot change them.
COPY --from=bundle /opt/memsieve/bundle /opt/memsieve/bundle
COPY --from=binary /source/target/release/memsieve /usr/local/bin/memsieve

ENV MEMSIEVE_CACHE=/opt/memsieve/bundle \
    MEMSIEVE_STATE=/var/lib/memsieve \
    MEMSIEVE_POLICY=$POLICY \
    MEMSIEVE_LISTEN=0.0.0.0:8731

# A number, since Kubernetes cannot tell from a name that the user is not root.
USER 10001:10001
VOLUME /var/lib/memsieve
EXPOSE 8731
# A start takes longest when it fits a changed detector to the baseline again.
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
    CMD curl --fail --silent --show-error --noproxy '*' "http://127.0.0.1:${MEMSIEVE_LISTEN##*:}/health/ready"
ENTRYPOINT ["memsieve"]
CMD ["serve"]
