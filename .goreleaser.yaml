version: 2
project_name: hedgerow

before:
  hooks:
    - sh -ec 'mkdir -p completions; for shell in bash zsh fish; do go run ./cmd/hedgerow completion $shell > completions/hedgerow.$shell; done'

builds:
  - main: ./cmd/hedgerow
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    hooks:
      post:
        - cmd: python3 -m hatchling build --target wheel --directory ../dist
          dir: python
          env:
            - WHEEL_PROGRAM={{ .Path }}
            - WHEEL_PLATFORM={{ .Os }}/{{ .Arch }}
            - WHEEL_VERSION={{ .RawVersion }}{{ .Prerelease }}{{ if .IsSnapshot }}.dev0{{ end }}

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, CHANGELOG.md, CONTRIBUTING.md, SECURITY.md, docs, examples, completions]

nfpms:
  - formats: [deb]
    description: Bulk scoring of encrypted tables with tree ensembles and small networks
    maintainer: The Hedgerow maintainers
    license: Apache-2.0
    section: science
    contents:
      - src: LICENSE
        dst: /usr/share/doc/hedgerow/copyright
      - src: "*.md"
        dst: /usr/share/doc/hedgerow/
      - src: completions/hedgerow.bash
        dst: /usr/share/bash-completion/completions/hedgerow
      - src: completions/hedgerow.zsh
        dst: /usr/share/zsh/vendor-completions/_hedgerow
      - src: completions/hedgerow.fish
        dst: /usr/share/fish/vendor_completions.d/hedgerow.fish
      - src: docs
        dst: /usr/share/doc/hedgerow/docs
        type: tree
      - src: examples
        dst: /usr/share/doc/hedgerow/examples
        type: tree

changelog:
  disable: true

# The packages go to dist/ only.
release:
  disable: true
