package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/streamingfast/bstream"
	"github.com/streamingfast/bstream/hub"
	pbbstream "github.com/streamingfast/bstream/pb/sf/bstream/v1"
	"github.com/streamingfast/dstore"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	firstBlock   = 1
	bundleBlocks = 100
	keptBlocks   = 10_000
)

// chain does the work of Firehose's relayer and merger: each block goes to the hub, and final ones into files.
type chain struct {
	hub            *hub.ForkableHub
	merged, forked dstore.Store
	blocks         map[string]*pbbstream.Block
	nextBundle     uint64
}

type inputBlock struct {
	Number, Finalized uint64
	Timestamp         int64
	Hash, ParentHash  string
	Firehose          []byte
}

func newChain(folder string) *chain {
	bstream.GetProtocolFirstStreamableBlock = firstBlock
	forked := must(dstore.NewDBinStore(filepath.Join(folder, "forked")))
	return &chain{
		hub:    hub.NewForkableHub(nil, keptBlocks, forked),
		merged: must(dstore.NewStore(filepath.Join(folder, "merged"), "dbin.zst", "zstd", true)),
		forked: forked,
		blocks: map[string]*pbbstream.Block{},
	}
}

func (c *chain) follow(input io.Reader) {
	for decoder := json.NewDecoder(input); decoder.More(); {
		var in inputBlock
		check(decoder.Decode(&in))
		block := &pbbstream.Block{
			Number:    in.Number,
			Id:        strings.TrimPrefix(in.Hash, "0x"),
			ParentNum: in.Number - 1,
			ParentId:  strings.TrimPrefix(in.ParentHash, "0x"),
			Timestamp: &timestamppb.Timestamp{Seconds: in.Timestamp},
			LibNum:    max(in.Finalized, firstBlock),
			Payload:   &anypb.Any{TypeUrl: "type.googleapis.com/" + blockType, Value: in.Firehose},
		}
		c.blocks[block.Id] = block
		for c.nextBundle+bundleBlocks <= block.LibNum+1 {
			c.writeBundle(block)
			c.nextBundle += bundleBlocks
		}
		// A worker reads one block past its segment, and on a short chain the engine does not wait for that file.
		if block.LibNum == c.nextBundle {
			c.writeBundle(block)
		}
		check(c.hub.ProcessBlock(block, nil))
		fmt.Println(block.Number)
	}
}

func (c *chain) writeBundle(head *pbbstream.Block) {
	var bundle []*pbbstream.Block
	for block := head; block != nil && block.Number >= c.nextBundle; block = c.blocks[block.ParentId] {
		if block.Number < c.nextBundle+bundleBlocks && block.Number <= head.LibNum {
			bundle = append(bundle, block)
		}
	}
	slices.Reverse(bundle)
	var file bytes.Buffer
	writer := must(bstream.NewDBinBlockWriter(&file))
	for _, block := range bundle {
		check(writer.Write(block))
	}
	check(c.merged.WriteObject(context.Background(), fmt.Sprintf("%010d", c.nextBundle), &file))
}
