# One of two daemons joined by shared memory; the other is memif-server.yaml. Either may start first.
#
#   ronic daemon --config config/memif-client.yaml --socket /tmp/ronic-client.sock

nics:
  ronic0:
    address: 127.77.0.2/8
    port: {type: memif, role: client, socket: /tmp/ronic-memif.sock}
