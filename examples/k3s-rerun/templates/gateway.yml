kind: Gateway
port: 8443
