# From the repository's root: docker build --file docker/Dockerfile --target cpu --tag tracecast .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN make dist && mkdir /opt/tracecast && tar --extract --file target/dist/tracecast-*.tar.gz --strip-components 1 --directory /opt/tracecast

FROM debian:bookworm-slim AS base
# PostgreSQL is for running alone, with no DATABASE_URL. Debian's stable releases fix the versions.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates postgresql-15 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home tracecast \
    && install --directory --owner tracecast /data
COPY --from=build /opt/tracecast /opt/tracecast
ENV PATH=/opt/tracecast/bin:$PATH \
    TRACECAST_LISTEN=0.0.0.0:8080 \
    TRACECAST_DATA_DIR=/data \
    TRACECAST_WEIGHTS_DIR=/data/weights \
    TRACECAST_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["tracecast"]
CMD ["serve"]

FROM python:3.13-slim-bookworm AS pytorch
RUN pip install --no-cache-dir --target /opt/pytorch torch==2.11.0

FROM base AS cuda
COPY --from=pytorch /opt/pytorch /opt/pytorch
ENV LD_LIBRARY_PATH=/opt/pytorch/torch/lib NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM base AS cpu
USER 10001
