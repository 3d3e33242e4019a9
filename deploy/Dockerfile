# Build from the repository's root: docker build -f deploy/Dockerfile -t freshberg .

FROM debian:12-slim AS build
WORKDIR /src
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
COPY scripts/setup.sh scripts/
RUN source scripts/setup.sh && need_packages "${server_packages[@]}"
COPY . .
RUN cmake -S . -B build -G Ninja && cmake --build build && strip build/freshberg
# The final image gets the packages of exactly the libraries that the program links.
RUN objdump -p build/freshberg | awk '$1 == "NEEDED" { print "*/" $2 }' \
    | xargs dpkg-query --search | cut -d: -f1 | sort -u >build/packages

FROM debian:12-slim
COPY --from=build /src/build/packages /tmp/packages
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs -a /tmp/packages \
        apt-get install -y --no-install-recommends ca-certificates curl tzdata \
    && rm -rf /var/lib/apt/lists/* /tmp/packages \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/freshberg freshberg
COPY --from=build /src/build/freshberg /usr/local/bin/freshberg
USER 10001:10001
ENV FRESHBERG_LISTEN=0.0.0.0:8181 FRESHBERG_DATA_DIR=/var/lib/freshberg
EXPOSE 8181
HEALTHCHECK --interval=5s --start-period=30s CMD ["curl", "-fsS", "http://127.0.0.1:8181/readyz"]
ENTRYPOINT ["freshberg"]
CMD ["serve"]
