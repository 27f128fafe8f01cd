# From the repository's root: docker build -f deploy/Dockerfile -t hedgerow .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/hedgerow ./cmd/hedgerow

# Alpine supplies public certificate authorities, wget for health checks and sh for the nightly job.
FROM alpine:3.23
COPY --from=build /out/hedgerow /usr/local/bin/hedgerow
USER 65532:65532
ENTRYPOINT ["hedgerow"]
