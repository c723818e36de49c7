# Measures the reviewer whenever its settings, prompts, cases or guidance change.
name: Pacenote golden set

on:
  pull_request:
    paths:
      - .github/pacenote/**
      - "**/AGENTS.md"
      - "**/CLAUDE.md"
      - "**/CONVENTIONS.md"
      - "**/adr/**"
      - "**/adrs/**"
      - "**/decisions/**"
      - "**/decision-records/**"

permissions: {}

concurrency:
  group: pacenote-golden-${{ github.event.pull_request.head.sha }}
  cancel-in-progress: true

env:
  PACENOTE_SOURCE: ${{ vars.PACENOTE_SOURCE }}
  PACENOTE_CONFIG: ${{ github.workspace }}/.github/pacenote/config.toml

jobs:
  golden:
    name: Measure the reviewer
    if: >- # a fork's or Dependabot's has no secrets
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.user.login != 'dependabot[bot]'
    runs-on: ubuntu-24.04
    timeout-minutes: 35
    environment: pacenote # which holds MODEL_API_KEY
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Pacenote
        run: pipx install "pacenote @ $PACENOTE_SOURCE"
      - name: Measure
        env:
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: |
          [ ! -d .github/pacenote/cases ] || set -- --cases .github/pacenote/cases
          pacenote golden "$@"
