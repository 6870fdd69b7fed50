# One of two daemons joined by shared memory; the other is memif-client.yaml. Either may start first.
#
#   ronic daemon --config config/memif-server.yaml --socket /tmp/ronic-server.sock

nics:
  ronic0:
    address: 127.77.0.1/8
    port: {type: memif, role: server, socket: /tmp/ronic-memif.sock}
