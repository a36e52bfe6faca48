# From the root of the repository: docker build --file deploy/Dockerfile --tag cordon .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --release --locked && cp target/release/cordon /usr/local/bin/cordon

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/cordon cordon \
    && install --directory --owner cordon --group cordon --mode 0700 /var/lib/cordon /var/cache/cordon
COPY --from=build /usr/local/bin/cordon /usr/local/bin/cordon

USER 10001:10001
WORKDIR /var/lib/cordon
# cordon makes the last folder itself, so that it is private even on a volume that is not.
ENV CORDON_CACHE_DIR=/var/cache/cordon/compiled
EXPOSE 8787
ENTRYPOINT ["cordon"]
CMD ["serve", "--config", "/etc/cordon/cordon.toml", "--data-dir", "/var/lib/cordon/data", "--listen", "0.0.0.0:8787"]
