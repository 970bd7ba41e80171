import { test } from "vitest";
import { expectRunToSurvive, recordingOf, serveModel } from "../support/substreams/scenario.js";

// test/engine runs the same on whole recordings, and on the real engine.
test.for(["map_events", "db_out"])("a run on %s equals an RPC replay after forks, cuts and kills", (output) =>
  expectRunToSurvive({ recording: recordingOf("compound-v3", 110), output, serve: serveModel }),
);
