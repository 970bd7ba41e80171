// Whole recordings through the loopback model, which can fork to a shorter branch as well.
import { test } from "vitest";
import { expectRunToSurvive, recordingOf, serveModel } from "../support/substreams/scenario.js";

test.for([
  ["aave-v3", "map_events"],
  ["morpho", "db_out"],
  ["spot-c", "map_events"],
  ["spot-d", "map_events"],
])("a run of %s on %s equals an RPC replay after forks, cuts and kills", ([name, output]) =>
  expectRunToSurvive({ recording: recordingOf(name), output, serve: serveModel, seed: 2 }),
);
