# From the repository's root: docker build -f deploy/Dockerfile -t spendgate .

FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/spendgate \
    && /opt/spendgate/bin/pip install --no-cache-dir -c constraints.txt '.[postgres]'

FROM python:3.11-slim
RUN useradd --uid 8402 --user-group --shell /usr/sbin/nologin spendgate \
    && install -d -o spendgate -g spendgate -m 0700 /var/lib/spendgate
COPY --from=build /opt/spendgate /opt/spendgate
ENV PATH=/opt/spendgate/bin:$PATH SPENDGATE_DATA_DIR=/var/lib/spendgate SPENDGATE_HOST=0.0.0.0
USER 8402
VOLUME /var/lib/spendgate
EXPOSE 8402
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8402/readyz')"]
ENTRYPOINT ["spendgate"]
CMD ["serve"]
