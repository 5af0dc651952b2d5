# Made by `acrec init`. Fails if the build does what acrec.policy.yaml forbids.
include:
  - remote: https://raw.githubusercontent.com/acrec/acrec/<% .Ref %>/.ci/gitlab.yml
<%- range .Builds %>

acrec-<% .Job %>:
  extends: .acrec
  image: <% .Image %>
  variables:
    ACREC_VERSION: <% if eq $.Ref "main" %>"" # name a release here<% else %><% $.Ref %><% end %>
    ACREC_SCRIPT: <% printf "%q" .Script %>
<%- end %>
