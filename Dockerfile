FROM python:3.11-slim-bookworm

COPY . /tmp/source
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt /tmp/source \
    && rm -r /tmp/source \
    && useradd --create-home --uid 10001 dynascope \
    && install --directory --owner dynascope /var/cache/dynascope

USER 10001
WORKDIR /home/dynascope
ENV NUMBA_CACHE_DIR=/var/cache/dynascope
RUN dynascope compile

EXPOSE 8000
CMD ["dynascope", "api", "--host", "0.0.0.0"]
