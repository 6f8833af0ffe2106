name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    # The oldest system on offer, since the program needs the C library that it was built against, or a newer one.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust, with the target of the runner for aarch64
        run: |
          rustup toolchain install 1.95 --profile minimal --target aarch64-unknown-linux-gnu
          rustup default 1.95
      - run: scripts/release
      - name: Take the newest section of the changelog
        run: awk '/^## / {sections++; next} sections == 1' CHANGELOG.md >"$RUNNER_TEMP/notes.md"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file "$RUNNER_TEMP/notes.md" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
