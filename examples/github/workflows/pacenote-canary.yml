# Judges a canary, and fails unless it may be promoted. Your own deployment acts on the verdict.
name: Pacenote canary

on:
  workflow_dispatch:
  workflow_call:
    outputs:
      verdict:
        description: promote, rollback or inconclusive; empty if the step itself failed
        value: ${{ jobs.canary.outputs.verdict }}

permissions: {}

concurrency:
  group: pacenote-canary-${{ github.sha }}
  cancel-in-progress: false

env:
  PACENOTE_SOURCE: ${{ vars.PACENOTE_SOURCE }}
  PACENOTE_CONFIG: ${{ github.workspace }}/.github/pacenote/config.toml

jobs:
  canary:
    name: Judge the canary
    outputs:
      verdict: ${{ steps.judge.outputs.verdict }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pacenote # which holds MODEL_API_KEY
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Pacenote
        run: pipx install "pacenote @ $PACENOTE_SOURCE"
      - name: Judge
        id: judge
        env:
          PROMETHEUS_URL: ${{ vars.PROMETHEUS_URL }}
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: |
          pacenote canary --prometheus "$PROMETHEUS_URL" > "$RUNNER_TEMP/verdict.json" || code=$?
          cat "$RUNNER_TEMP/verdict.json"
          echo "verdict=$(jq -r .verdict "$RUNNER_TEMP/verdict.json")" >> "$GITHUB_OUTPUT"
          exit "${code:-0}"
