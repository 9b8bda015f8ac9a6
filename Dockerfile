ARG BASE=debian:13-slim

FROM ${BASE} AS system
# The hook keeps Debian from starting the services that it installs. lua-nginx-redis is only
# unpacked: for its one Lua file, it would bring every nginx module, Perl and image codecs.
RUN printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod 755 /usr/sbin/policy-rc.d \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        python3 nginx libnginx-mod-http-lua lua-resty-core lua-cjson lua-nginx-dns redis-server \
        ca-certificates \
    && (cd /tmp && apt-get download lua-nginx-redis && dpkg-deb --extract ./*.deb / && rm ./*.deb) \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /var/lib/fairkeel \
        --shell /usr/sbin/nologin fairkeel \
    && install -d -o fairkeel -g root -m 770 /var/lib/fairkeel

FROM system AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-venv \
    && python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/fairkeel
ARG PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_DEFAULT_TIMEOUT
# Secrets, both optional: pip_ca is a CA bundle, and pip_conf a pip.conf, which may hold a password.
ENV PIP_CONFIG_FILE=/run/secrets/pip_conf PIP_CONSTRAINT=/source/requirements-dev.lock
RUN printf '%s\n' '#!/bin/sh' \
        '[ -s /run/secrets/pip_ca ] && export PIP_CERT=/run/secrets/pip_ca' \
        'exec /opt/pip/bin/pip --python /opt/fairkeel/bin/python install --no-cache-dir "$@"' \
        >/usr/local/bin/add && chmod 755 /usr/local/bin/add
WORKDIR /source
# The dependencies first, so that a change to the source does not fetch them again.
COPY pyproject.toml requirements-dev.lock ./
RUN --mount=type=secret,id=pip_ca --mount=type=secret,id=pip_conf \
    python3 -c 'import sys, tomllib; \
print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        <pyproject.toml >dependencies.txt \
    && add --requirement dependencies.txt
COPY . .
RUN --mount=type=secret,id=pip_ca --mount=type=secret,id=pip_conf \
    chmod -R a+rX . && add --no-deps . && install scripts/container_health.py /opt/fairkeel/

FROM system
COPY --from=build /opt/fairkeel /opt/fairkeel
ENV PATH=/opt/fairkeel/bin:$PATH \
    FAIRKEEL_LISTEN=0.0.0.0:8080 \
    FAIRKEEL_STATE_DIR=/var/lib/fairkeel
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# The only folder that is written to.
VOLUME /var/lib/fairkeel
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s \
    CMD ["python", "/opt/fairkeel/container_health.py"]
ENTRYPOINT ["fairkeel"]
CMD ["run", "--config", "/etc/fairkeel/fairkeel.yaml"]
