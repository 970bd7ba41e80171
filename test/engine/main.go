// Command engine serves the Substreams protocol on loopback from StreamingFast's own engine: its package reader, its
// runtime and stores, its fork handling and its parallel workers. Only the chain is supplied from outside.
//
// Blocks arrive on standard input, one JSON object a line. It prints its URL, then the number of each block it takes,
// and ends with its input.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/streamingfast/dmetering"
	"github.com/streamingfast/dstore"
	"github.com/streamingfast/substreams/client"
	"github.com/streamingfast/substreams/manifest"
	pbinternal "github.com/streamingfast/substreams/pb/sf/substreams/intern/v2"
	pbconnect "github.com/streamingfast/substreams/pb/sf/substreams/rpc/v2/pbsubstreamsrpcconnect"
	pbsubstreams "github.com/streamingfast/substreams/pb/sf/substreams/v1"
	"github.com/streamingfast/substreams/reqctx"
	"github.com/streamingfast/substreams/service"
	"github.com/streamingfast/substreams/wasm"
	"go.uber.org/zap"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/h2c"
	"google.golang.org/grpc"
)

const (
	blockType     = "sf.ethereum.type.v2.Block"
	segmentBlocks = 100
	workers       = 3
	cacheTag      = "test"
)

func main() {
	spkg := flag.String("package", "", "a package that must pass the engine's validation")
	folder := flag.String("folder", "", "an empty folder for block files, stores and cached outputs")
	calls := flag.String("calls", "", "a URL that answers eth_call requests, posted to /<block hash>")
	flag.Parse()
	// The HTTP/2 server logs each client that leaves.
	log.SetOutput(io.Discard)

	bundle := must(must(manifest.NewReader(*spkg)).Read())
	check(manifest.ValidateModules(bundle.Package.Modules))

	dmetering.RegisterNull()
	extension := service.WithWASMExtensioner(ethCall{*calls})
	chain := newChain(*folder)
	fmt.Printf("http://%s\n", startTier1(chain, *folder, startTier2(extension), extension))
	chain.follow(os.Stdin)
}

// Tier 2 runs segments of final history, for tier 1.
func startTier2(extension service.Option) net.Addr {
	tier2 := must(service.NewTier2(zap.NewNop(), extension, service.WithReadinessFunc(func(bool) {})))
	server := grpc.NewServer(grpc.MaxRecvMsgSize(1 << 30))
	pbinternal.RegisterSubstreamsServer(server, tier2)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go server.Serve(listener)
	return listener.Addr()
}

func startTier1(chain *chain, folder string, tier2 net.Addr, extension service.Option) net.Addr {
	states := filepath.Join(folder, "states")
	tier1 := must(service.NewTier1(
		zap.NewNop(), chain.merged, chain.forked, chain.hub,
		must(dstore.NewStore(states, "zst", "zstd", true)), cacheTag,
		workers, segmentBlocks, blockType,
		client.NewSubstreamsClientConfig(tier2.String(), "", client.None, false, true),
		reqctx.Tier2RequestParameters{
			MeteringConfig:       "null://",
			FirstStreamableBlock: firstBlock,
			MergedBlockStoreURL:  chain.merged.BaseURL().String(),
			StateStoreURL:        states,
			StateStoreDefaultTag: cacheTag,
		},
		extension,
	))
	_, handler := pbconnect.NewStreamHandler(tier1)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go http.Serve(listener, h2c.NewHandler(handler, &http2.Server{}))
	return listener.Addr()
}

// ethCall stands in for the extension that firehose-ethereum adds to the engine.
type ethCall struct{ url string }

func (ethCall) Params() map[string]string { return nil }

func (e ethCall) WASMExtensions(map[string]string) (map[string]map[string]wasm.WASMExtension, error) {
	return map[string]map[string]wasm.WASMExtension{"rpc": {"eth_call": e.call}}, nil
}

func (e ethCall) call(_ context.Context, _ string, clock *pbsubstreams.Clock, request []byte) ([]byte, error) {
	response, err := http.Post(e.url+"/0x"+clock.Id, "application/x-protobuf", bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
