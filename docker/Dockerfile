# From the top of the checkout: docker build -f docker/Dockerfile -t genoscale .
FROM python:3.12-slim

ARG UID=1000
ENV NUMBA_CACHE_DIR=/home/genoscale/.cache/numba \
    PYTHONUNBUFFERED=1

COPY . /opt/genoscale
# The base image ships its standard library without bytecode, and its user could not write any later.
RUN pip install --no-cache-dir --compile "/opt/genoscale[notebook,anndata]" \
    && python -m compileall -q -j 0 -x "site-packages|/test/" "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

RUN useradd --create-home --uid "$UID" genoscale \
    && install -d -o genoscale -g genoscale /data \
    && cp -r /opt/genoscale/examples /data/examples \
    && chown -R genoscale:genoscale /data
USER genoscale
WORKDIR /data

RUN python /opt/genoscale/docker/warm_up.py

CMD ["genoscale", "--help"]
