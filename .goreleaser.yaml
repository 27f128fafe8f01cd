version: 2
project_name: hedgerow

builds:
  - main: ./cmd/hedgerow
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, "docs/*", "examples/**/*"]

nfpms:
  - formats: [deb]
    description: Bulk scoring of encrypted tables with tree ensembles and small networks
    maintainer: The Hedgerow maintainers
    license: Apache-2.0
    section: science
    contents:
      - src: LICENSE
        dst: /usr/share/doc/hedgerow/copyright
      - src: docs
        dst: /usr/share/doc/hedgerow/docs
        type: tree
      - src: examples
        dst: /usr/share/doc/hedgerow/examples
        type: tree

changelog:
  disable: true
