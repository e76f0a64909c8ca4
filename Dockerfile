FROM python:3.13-slim

# Without RILLFIT_REDIS_URL, the container runs a private Redis on /data.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home rillfit \
    && install --directory --owner rillfit /data /var/cache/rillfit

WORKDIR /src
COPY requirements/runtime.txt ./
RUN pip install --no-cache-dir --no-deps --requirement runtime.txt

COPY pyproject.toml README.md ./
COPY app app
COPY client client
RUN pip install --no-cache-dir --no-deps .

USER 10001
WORKDIR /data
# A CPU unlike the builder's compiles again at the first start: here, or in /tmp if read-only.
ENV NUMBA_CACHE_DIR=/var/cache/rillfit \
    RILLFIT_DATA_DIR=/data \
    RILLFIT_HOST=0.0.0.0 \
    RILLFIT_PORT=8000
RUN python -m rillfit.cli.kernels

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
    CMD python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$RILLFIT_PORT/readyz')"
ENTRYPOINT ["rillfit"]
CMD ["serve"]
