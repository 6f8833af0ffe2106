name: Audit
on:
  schedule: [{cron: "17 5 * * 1"}]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  audit:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked cargo-audit
      # The exceptions, and their reasons, are in .cargo/audit.toml.
      - run: cargo audit
