# From the repository's root: docker build -f deploy/Dockerfile -t differentia .
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS build
WORKDIR /source
RUN python3 -m venv /opt/differentia
COPY deploy/requirements.txt .
# The optional secret is a CA bundle, for a proxy that inspects TLS.
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi; \
    /opt/differentia/bin/pip install --no-cache-dir --require-hashes --only-binary :all: -r requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY store store
COPY service service
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi; \
    /opt/differentia/bin/pip install --no-cache-dir --no-deps . \
    && /opt/differentia/bin/pip check
# The kernels are compiled for any processor with AVX2, and again for those without.
ENV NUMBA_CACHE_DIR=/var/lib/differentia/kernels \
    DIFFERENTIA_PORTABLE_KERNELS=1
RUN /opt/differentia/bin/python -m differentia.app.warm_up \
    && NUMBA_CPU_NAME=generic /opt/differentia/bin/python -m differentia.app.warm_up

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/differentia differentia
COPY --from=build /opt/differentia /opt/differentia
COPY --from=build --chown=10001:10001 /var/lib/differentia /var/lib/differentia
# The one folder that is written to: compiled kernels, temporary files and the default SQLite store.
ENV PATH=/opt/differentia/bin:/usr/local/bin:/usr/bin:/bin \
    NUMBA_CACHE_DIR=/var/lib/differentia/kernels \
    DIFFERENTIA_PORTABLE_KERNELS=1 \
    TMPDIR=/var/lib/differentia \
    XDG_DATA_HOME=/var/lib \
    DIFFERENTIA_HOST=0.0.0.0 \
    DIFFERENTIA_HEALTH_PORT=50052 \
    DIFFERENTIA_METRICS_PORT=9464
VOLUME /var/lib/differentia
USER 10001:10001
EXPOSE 8080 50051 50052 9464
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["differentia", "health"]
ENTRYPOINT ["differentia"]
CMD ["serve"]
