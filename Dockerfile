FROM --platform=$BUILDPLATFORM golang:1.26.8-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
ARG TARGETOS
ARG TARGETARCH
RUN GOOS="$TARGETOS" GOARCH="$TARGETARCH" make install VERSION="$VERSION" PREFIX=/out

FROM debian:trixie-slim
# Debian drops a package's old versions, so a pinned one would soon not build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends bash ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 blitz \
    && install -d -o blitz -g blitz /workspace
COPY --from=build /out/bin/ /usr/local/bin/
USER 1000:1000
WORKDIR /workspace
# No ENTRYPOINT: GitLab and Jenkins start their own shell in a job's image.
CMD ["blitz", "--help"]
