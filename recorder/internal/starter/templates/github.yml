# Made by `acrec init`. Fails if the build does what acrec.policy.yaml forbids.
name: acrec
on: [push, pull_request]
permissions:
  contents: read
  security-events: write # for code scanning to show the findings
jobs:
<%- range .Builds %>
  <% .Job %>:
    runs-on: ubuntu-latest
<%- if .Folder %>
    defaults:
      run:
        working-directory: ./<% .Folder %>
<%- end %>
    steps:
      - uses: acrec/acrec@<% $.Ref %> # records the steps that follow
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
<%- if .Action %>
      - uses: <% .Action %>
        with:
          <% .With %>
<%- end %>
<%- range .Commands %>
      - run: <% . %>
<%- end %>
<%- end %>
