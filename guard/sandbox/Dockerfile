# The image for acrec's sandbox under Podman or Docker. Add what your scripts need.
# acrec mounts itself into the container, and chooses the user.
FROM debian:stable-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl git golang-go make python3 python3-pytest \
 && rm -rf /var/lib/apt/lists/*
USER 65534:65534
