hardening_ssh: {PasswordAuthentication: "no", PermitEmptyPasswords: "no", X11Forwarding: "no", UseDNS: "no", MaxAuthTries: 6}
hardening_allowed_groups: []
hardening_modules: [cramfs, freevxfs, udf]
