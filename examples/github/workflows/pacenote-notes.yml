# On a tag, writes the notes since the tag before it into a draft release.
name: Pacenote notes

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: pacenote-notes-${{ github.sha }}-${{ github.ref_name }}
  cancel-in-progress: false

env:
  PACENOTE_SOURCE: ${{ vars.PACENOTE_SOURCE }}
  PACENOTE_CONFIG: ${{ github.workspace }}/.github/pacenote/config.toml

jobs:
  notes:
    name: Draft the release
    runs-on: ubuntu-24.04
    timeout-minutes: 35
    environment: pacenote # which holds MODEL_API_KEY
    permissions:
      contents: write # the draft release
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install Pacenote
        run: pipx install "pacenote @ $PACENOTE_SOURCE"
      - name: Write the notes
        env:
          TAG: ${{ github.ref_name }}
          GITHUB_TOKEN: ${{ github.token }}
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: pacenote notes --post -- "$TAG"
