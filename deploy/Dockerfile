# From the repository's root:
#   docker build --file deploy/Dockerfile --tag cardclash .
#   docker build --file deploy/Dockerfile --tag cardclash-backup --target backup .

FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md ./
COPY proto proto
COPY libs libs
COPY services services
COPY tools tools
COPY deploy/prometheus/rules.yml deploy/prometheus/
RUN python -m venv --without-pip /opt/cardclash \
    && pip --python /opt/cardclash install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim-bookworm AS base
COPY --from=build /opt/cardclash /opt/cardclash
ENV PATH=/opt/cardclash/bin:$PATH
# IPv4 and IPv6, or whichever the host has.
ENV CARDCLASH_GRPC_ADDRESS=[::]:50051
ENV CARDCLASH_WEB_ADDRESS=[::]:8080
ENV CARDCLASH_METRICS_ADDRESS=[::]:9464
EXPOSE 50051 8080 9464
ENTRYPOINT ["cardclash"]

# With pg_dump and pg_restore, which should be of the server's major version.
FROM base AS backup
# Debian keeps only the latest build of a package, so a pinned version would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client-15 \
    && rm -rf /var/lib/apt/lists/*
USER 65534:65534

FROM base AS services
USER 65534:65534
