FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
ARG CARGO_PROFILE_RELEASE_OPT_LEVEL=3
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --package '*-service' --package desk --package staffctl \
    && mkdir /out && cp target/release/*-service target/release/desk target/release/staffctl /out

# One image holds the services, the desk and staffctl; the command says which runs.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out /usr/local/bin
USER 10001:10001
CMD ["staffctl"]
