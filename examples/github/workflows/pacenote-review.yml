# Reviews each pull request from a branch of this repository. A fork's or Dependabot's has no secrets, so no review.
name: Pacenote review

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, edited]

permissions: {}

concurrency:
  group: pacenote-review-${{ github.event.pull_request.head.sha }}
  cancel-in-progress: false

env:
  PACENOTE_SOURCE: ${{ vars.PACENOTE_SOURCE }}
  PACENOTE_CONFIG: ${{ github.workspace }}/.github/pacenote/config.toml

jobs:
  review:
    name: Review
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.event.pull_request.user.login != 'dependabot[bot]' &&
      !github.event.pull_request.draft
    runs-on: ubuntu-24.04
    timeout-minutes: 35
    environment: pacenote # which holds MODEL_API_KEY
    permissions:
      contents: read
      pull-requests: write # the review and the summary
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # for its settings; the change is read from git's objects
          fetch-depth: 0
          persist-credentials: false
      - name: Install Pacenote
        run: pipx install "pacenote @ $PACENOTE_SOURCE"
      - name: Review
        env:
          GITHUB_TOKEN: ${{ github.token }}
          MODEL_API_KEY: ${{ secrets.MODEL_API_KEY }}
        run: pacenote review --post
