# It uses no cache mounts: they need buildx, and a shared `target` can hold another checkout's programs.

# The workspace with every target emptied. It changes only with a manifest, so the dependencies' layer is kept.
FROM rust:1.95-bookworm AS outline
WORKDIR /src
COPY . .
RUN mkdir /outline \
    && find . -name Cargo.toml -o -name Cargo.lock | xargs cp --parents --target-directory /outline \
    && for target in $(find . -name lib.rs -o -name main.rs -o -path '*/examples/*.rs'); do \
         mkdir -p "/outline/${target%/*}" && echo 'fn main() {}' >"/outline/$target"; \
       done

FROM rust:1.95-bookworm AS build
WORKDIR /src
ARG CARGO_PROFILE_RELEASE_OPT_LEVEL
COPY --from=outline /outline .
# Cargo goes by file times, and could take the empty crates for newer than the real ones, so they are removed.
RUN cargo build --release --locked --package '*-service' --package desk --package staffctl \
    && cargo clean --release --locked --workspace
COPY . .
RUN cargo build --release --locked --package '*-service' --package desk --package staffctl \
    && mkdir /out && cp target/release/*-service target/release/desk target/release/staffctl /out \
    && rm -rf target

# One image holds the services, the desk and staffctl; the command says which runs.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out /usr/local/bin
USER 10001:10001
CMD ["staffctl"]
