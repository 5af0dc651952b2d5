version: "2"
run:
  tests: true
  build-tags: [vm, manual]
formatters:
  enable: [gofmt]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      ignore-rules: [privte] # the example of a typing slip in a policy
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        event:
          files: ["**/bus/event/*.go", "!$test"]
          allow: [$gostd]
        profiles:
          files: ["${base-path}/cases/agents/profiles/*.go", "!$test"]
          allow: [$gostd]
        guard:
          list-mode: lax
          files: ["${base-path}/guard/**", "!$test"]
          allow: [github.com/acrec/acrec/bus/event, github.com/acrec/acrec/guard/, github.com/acrec/acrec/cases/agents/profiles$]
          deny:
            - {pkg: github.com/acrec/acrec/, desc: guard may import only bus/event and the agents' data files}
        cases:
          list-mode: lax
          files: ["${base-path}/cases/**", "!$test"]
          allow: [github.com/acrec/acrec/bus/event, github.com/acrec/acrec/guard/, github.com/acrec/acrec/cases]
          deny:
            - {pkg: github.com/acrec/acrec/, desc: cases may import only bus/event and guard}
        bus:
          files: ["${base-path}/bus/**", "!$test"]
          deny:
            - {pkg: github.com/acrec/acrec/guard/policy, desc: what is stored never depends on a policy}
            - {pkg: github.com/acrec/acrec/producers, desc: the bus knows no producer}
            - {pkg: github.com/acrec/acrec/projections, desc: the bus knows no projection}
            - {pkg: github.com/acrec/acrec/recorder, desc: the recorder stands above the bus}
        producers:
          list-mode: lax
          files: ["${base-path}/producers/**", "!$test"]
          allow: [github.com/acrec/acrec/bus/event]
          deny:
            - {pkg: github.com/acrec/acrec/bus/, desc: producers see the bus only as an event.Publisher}
            - {pkg: github.com/acrec/acrec/guard/policy, desc: a recording never depends on a policy}
            - {pkg: github.com/acrec/acrec/projections, desc: producers observe; projections judge}
            - {pkg: github.com/acrec/acrec/recorder, desc: the recorder stands above producers}
        projections:
          list-mode: lax
          files: ["${base-path}/projections/**", "!$test"]
          allow: [github.com/acrec/acrec/bus/event]
          deny:
            - {pkg: github.com/acrec/acrec/bus/, desc: projections see the bus only as an event.Run}
            - {pkg: github.com/acrec/acrec/producers, desc: producers observe; projections judge}
            - {pkg: github.com/acrec/acrec/recorder, desc: the recorder stands above projections}
            - {pkg: os, desc: projections are pure}
            - {pkg: net/http, desc: projections are pure}
        model:
          list-mode: lax
          files: ["${base-path}/projections/internal/model/**", "!$test"]
          allow: [github.com/acrec/acrec/projections/internal/, github.com/acrec/acrec/projections/render]
          deny:
            - {pkg: github.com/acrec/acrec/projections/, desc: projections subscribe to the model; it knows none of them}
        shipped:
          files: ["$all", "!${base-path}/fixtures/**", "!$test"]
          deny:
            - {pkg: github.com/acrec/acrec/fixtures, desc: nothing shipped imports fixtures}
