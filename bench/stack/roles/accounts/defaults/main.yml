accounts_groups: [operators, developers]
accounts_users:
  - {name: ada, groups: [operators], key: AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB}
  - {name: ben, groups: [developers], key: AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC}
accounts_former: [carl]
