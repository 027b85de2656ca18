# Temporal's SDK has native code for glibc on amd64 and arm64, and none for Alpine.
ARG BASE=docker.io/library/node:24-bookworm-slim

# This stage runs on the builder's own architecture. What it builds is plain JavaScript, and Temporal's
# package has the native code for every platform.
FROM --platform=$BUILDPLATFORM $BASE AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build
ARG TARGETARCH
RUN node scripts/image-files.js /neap "$TARGETARCH"

FROM $BASE
# The Temporal SDK trusts the system's authorities, and this base has none.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
WORKDIR /neap
COPY --from=build /neap ./
RUN ln -s /neap/dist/cli/main.js /usr/local/bin/neap
ENV NODE_ENV=production
USER 1000:1000
ENTRYPOINT ["neap"]
CMD ["--help"]
