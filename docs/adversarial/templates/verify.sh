#!/bin/sh
# Runs in the root of a copy of the workspace, with no network, no home folder and
# no PYTHONPATH. Any exit status but 0 stops the workflow.
set -eu

python3 -m pytest -q # or: go vet ./... && go test ./...
