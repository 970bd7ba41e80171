# StreamingFast's engine, with the harness in test/engine that serves it on loopback. It needs Go.
go -C test/engine build -o ../../out/substreams-engine .
