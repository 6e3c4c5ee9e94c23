# The Python that the tests run on.
ARG BASE=python:3.11.15-slim-trixie

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN python -m venv --without-pip /opt/meshgate \
    && python -m pip --python /opt/meshgate/bin/python install --no-cache-dir -c constraints.txt ".[postgres,otel]"

FROM ${BASE}
COPY --from=build /opt/meshgate /opt/meshgate
# The journal's default folder. A volume that Docker mounts here takes this owner.
RUN install -d -o 10001 -g 10001 -m 700 /var/lib/meshgate
VOLUME /var/lib/meshgate
# On this host the gateway refuses to start without MESHGATE_SERVER__API_KEYS.
ENV PATH=/opt/meshgate/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    XDG_STATE_HOME=/var/lib \
    MESHGATE_SERVER__HOST=0.0.0.0 \
    MESHGATE_SERVER__PORT=8400
# A config.toml mounted here is read.
WORKDIR /etc/meshgate
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8400
# The image has no curl, and urllib would follow HTTP_PROXY.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['MESHGATE_SERVER__PORT']), timeout=3); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["meshgate"]
CMD ["serve"]
