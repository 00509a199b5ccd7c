version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nilerr, revive, unconvert, unparam, usetesting]
  settings:
    misspell:
      # Ansible's names are American and our prose is British, so neither locale is enforced.
      locale: ""
  exclusions:
    presets: [comments, std-error-handling]
formatters:
  enable: [gofmt]
